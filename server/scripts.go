package server

import (
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server/internal/past"
)

// scriptRoutes are those of a space that need no synced folder.
func (s *Server) scriptRoutes() map[string]methods {
	return map[string]methods{
		"status":                       {"GET": reads(s.status)},
		"versions/{v}/tree":            {"GET": reads(paged(s, api.MaxPageEntries, past.Reader.Tree))},
		"versions/{v}/files/{path...}": {"GET": reads(s.fileAtPath)},
		"nodes/{id}/content":           {"GET": reads(s.fileByID)},
		"diff":                         {"GET": reads(paged(s, api.MaxPageEntries, past.Reader.Diff))},
		"history":                      {"GET": reads(paged(s, api.MaxPageEvents, past.Reader.Lineage))},
		"conflicts":                    {"GET": reads(s.conflicts)},
		"blobs":                        {"POST": writes(s.putFile)},
		"ops":                          {"POST": writes(s.postOps)},
	}
}
