package server

import (
	"net/http"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/chunker"
	"github.com/craft-cloud/craft-cloud/core/manifest"
)

func (s *Server) info(c *call) error {
	return c.sendJSON(http.StatusOK, api.Info{
		Product:     api.Product,
		MinProtocol: api.Protocol,
		MaxProtocol: api.Protocol,
		Chunkers:    []string{chunker.Name},
		Limits: api.Limits{
			ChunkBytes: chunker.MaxSize,
			FileBytes:  manifest.MaxFileSize,
			BatchBytes: api.MaxBatchBytes,
			JSONBytes:  api.MaxJSONBytes,
			CommitOps:  api.MaxCommitOps,
			IDs:        int(s.limits.MissingIDs),
			PageNodes:  api.MaxPageNodes,
			Depth:      core.MaxDepth,
		},
	})
}
