package server

import (
	"cmp"
	"net/http"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/manifest"
	"github.com/craft-cloud/craft-cloud/server/internal/blobs"
	"github.com/craft-cloud/craft-cloud/server/internal/past"
)

func (s *Server) putFile(c *call) error {
	body, err := c.body(manifest.MaxFileSize)
	if err != nil {
		return err
	}
	leave, err := s.users.get(c.user.ID).filesIn.enter(c.ctx, blobs.PutFileMemory(body.size))
	if err != nil {
		return err
	}
	defer s.rest.postpone()
	defer leave()
	stored, err := s.blobs.PutFile(c.ctx, c.space.ID, body, body.size)
	if err != nil {
		return err
	}
	return c.sendJSON(http.StatusOK, stored)
}

func (s *Server) fileAtPath(c *call) error {
	return s.sendFile(c, c.r.PathValue("v"), func(at past.Snapshot) (past.Item, error) {
		return at.Find(c.ctx, core.Path(c.r.PathValue("path")))
	})
}

func (s *Server) fileByID(c *call) error {
	id, err := c.nodeID()
	if err != nil {
		return err
	}
	values, err := parseQuery(c.r.URL.RawQuery)
	if err != nil {
		return err
	}
	return s.sendFile(c, cmp.Or(values.Get("v"), api.Head), func(at past.Snapshot) (past.Item, error) { return at.Node(c.ctx, id) })
}

func (s *Server) sendFile(c *call, version string, find func(past.Snapshot) (past.Item, error)) error {
	at, err := past.NewReader(s.meta, c.space).At(c.ctx, version)
	if err != nil {
		return err
	}
	file, err := find(at)
	if err = at.Vouch(c.ctx, err); err != nil {
		return err
	}
	if file.Kind != core.KindFile {
		return api.Errorf(api.CodeInvalid, "%.300q is a folder, and only a file has content; list its tree instead", file.Path)
	}
	c.w.Header().Set(api.HeaderVersion, string(at.Version))
	answer := negotiate(c, file)
	switch {
	case answer.status >= http.StatusBadRequest:
		return answer.refuse(file)
	case c.r.Method == http.MethodHead || answer.length == 0:
		answer.begin()
		return nil
	}
	if err := s.stream(c, file.Version.Manifest, answer); err != nil {
		return at.Vouch(c.ctx, err)
	}
	return nil
}

// stream takes room for a part at a time, so that a long download holds up no other.
func (s *Server) stream(c *call, file core.BlobID, answer *fileAnswer) error {
	load := s.users.get(c.user.ID)
	if err := load.filesOut.Acquire(c.ctx, 1); err != nil {
		return err
	}
	defer load.filesOut.Release(1)
	defer s.rest.postpone()
	parts, err := s.blobs.Parts(c.ctx, c.space.ID, file, answer.offset, answer.length)
	if err != nil {
		return err
	}
	for _, part := range parts {
		leave, err := load.sending.enter(c.ctx, part.Memory())
		if err != nil {
			return err
		}
		err = part.Send(c.ctx, answer)
		if leave(); err != nil {
			return err
		}
	}
	return nil
}
