package server

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/manifest"
	"github.com/craft-cloud/craft-cloud/server/internal/blobs"
	"github.com/craft-cloud/craft-cloud/server/internal/past"
)

func (s *Server) putFile(c *call) error {
	if err := checkBareFile(c.r.Header); err != nil {
		return err
	}
	body, err := c.body(manifest.MaxFileSize)
	if err != nil {
		return err
	}
	leave, err := c.pass(c.load.filesIn, blobs.PutFileMemory(body.size))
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

// checkBareFile refuses a body that says it is something other than the file, which would be stored in its place.
func checkBareFile(header http.Header) error {
	var is string
	switch encoding := header.Get("Content-Encoding"); {
	case strings.HasPrefix(strings.ToLower(header.Get("Content-Type")), "multipart/form-data"):
		is = "a form"
	case encoding != "" && !strings.EqualFold(encoding, "identity"):
		is = "compressed (Content-Encoding)"
	case header.Get("Content-Range") != "":
		is = "a part of a file (Content-Range)"
	default:
		return nil
	}
	return api.Errorf(api.CodeInvalid, "the body is %s; send the whole file's bytes and nothing else, as curl -X POST -T FILE does", is)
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
	if err := c.await(c.load.filesOut); err != nil {
		return err
	}
	defer c.load.filesOut.Release(1)
	defer s.rest.postpone()
	parts, err := s.blobs.Parts(c.ctx, c.space.ID, file, answer.offset, answer.length)
	if err != nil {
		return err
	}
	for _, part := range parts {
		leave, err := c.pass(c.load.sending, part.Memory())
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
