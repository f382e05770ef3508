package server

import (
	"bufio"
	"net/http"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server/internal/blobs"
)

// frameBufferSize gathers small frames into few reads and writes. Large ones pass it by.
const frameBufferSize = 64 << 10

func (s *Server) missingChunks(c *call) error {
	body, leave, err := s.admit(c, api.MaxJSONBytes)
	if err != nil {
		return err
	}
	defer leave()
	asked, err := decodeIDs(body, int(s.limits.MissingIDs))
	if err != nil {
		return err
	}
	look := s.blobs.MissingChunks
	if !c.scope.Allows(core.ScopeWrite) {
		look = s.blobs.LackingChunks // A reader asks before it lets go of a file, and claims nothing.
	}
	missing, err := look(c.ctx, c.space.ID, asked.IDs)
	if err != nil {
		return err
	}
	return c.sendJSON(http.StatusOK, api.Missing{Missing: missing})
}

func (s *Server) putBatch(c *call) error {
	return s.receive(c, api.MaxBatchBytes, func(b *body) error {
		return s.blobs.PutBatch(c.ctx, c.space.ID, bufio.NewReaderSize(b, int(min(b.size, frameBufferSize))), b.size)
	})
}

func (s *Server) putBlob(kind core.BlobKind) handler {
	return func(c *call) error {
		id, err := blobInPath(c)
		if err != nil {
			return err
		}
		return s.receive(c, blobs.MaxSize(kind), func(b *body) error {
			return s.blobs.Put(c.ctx, c.space.ID, kind, id, b, b.size)
		})
	}
}

func (s *Server) receive(c *call, limit int64, store func(*body) error) error {
	body, leave, err := s.admit(c, limit)
	if err != nil {
		return err
	}
	defer leave()
	if err := store(body); err != nil {
		return err
	}
	c.sendStatus(http.StatusNoContent)
	return nil
}

func (s *Server) getBatch(kind core.BlobKind) handler {
	return s.download(kind, s.idsInBody, func(c *call, d *blobs.Download) error {
		length := d.Bytes + int64(d.Count)*api.FrameHeaderSize
		c.describe(api.BatchContentType, length)
		out := bufio.NewWriterSize(c, int(min(length, frameBufferSize)))
		err := d.Each(c.ctx, func(blob core.Blob) error {
			header := api.FrameHeader{Kind: blob.Kind, ID: blob.ID, Length: uint32(len(blob.Data))}
			if _, err := out.Write(header.Append(out.AvailableBuffer())); err != nil {
				return err
			}
			_, err := out.Write(blob.Data)
			return err
		})
		if err != nil {
			return err
		}
		return out.Flush()
	})
}

func (s *Server) getBlob(kind core.BlobKind) handler {
	one := func(c *call) (api.IDList, error) {
		id, err := blobInPath(c)
		return api.IDList{IDs: []core.BlobID{id}}, err
	}
	return s.download(kind, one, func(c *call, d *blobs.Download) error {
		c.describe("application/octet-stream", d.Bytes)
		return d.Each(c.ctx, func(blob core.Blob) error {
			_, err := c.Write(blob.Data)
			return err
		})
	})
}

// download finds the wanted blobs, and sends them once the user has the memory for it.
func (s *Server) download(kind core.BlobKind, wanted func(*call) (api.IDList, error), send func(*call, *blobs.Download) error) handler {
	return func(c *call) error {
		if err := c.await(c.load.downloads); err != nil {
			return err
		}
		defer c.load.downloads.Release(1)
		asked, err := wanted(c)
		if err != nil {
			return err
		}
		d, err := s.blobs.Locate(c.ctx, c.space.ID, kind, asked.IDs)
		if err != nil {
			return err
		}
		d.Unchecked = asked.Unchecked
		leave, err := c.pass(c.load.sending, d.Memory)
		if err != nil {
			return err
		}
		defer s.rest.postpone()
		defer leave()
		return send(c, d)
	}
}

func blobInPath(c *call) (core.BlobID, error) {
	var id core.BlobID
	if err := id.UnmarshalText([]byte(c.r.PathValue("id"))); err != nil {
		return id, api.Errorf(api.CodeInvalid, "%v", err)
	}
	return id, nil
}

func (s *Server) idsInBody(c *call) (api.IDList, error) {
	body, leave, err := s.admit(c, api.MaxJSONBytes)
	if err != nil {
		return api.IDList{}, err
	}
	defer leave()
	return decodeIDs(body, api.MaxIDs)
}

func decodeIDs(b *body, most int) (api.IDList, error) {
	text, err := b.readJSON()
	if err != nil {
		return api.IDList{}, err
	}
	if plain, ok := decodePlainly[api.IDList](text); ok && plain.IDs != nil && len(plain.IDs) <= most {
		return plain, nil
	}
	sent := struct {
		IDs       list[core.BlobID] `json:"ids"`
		Unchecked bool              `json:"unchecked"`
	}{IDs: list[core.BlobID]{field: "ids", limit: most}}
	if err := unmarshal(text, &sent); err != nil {
		return api.IDList{}, err
	}
	if sent.IDs.items == nil { // A misspelt field must not be told that nothing is missing.
		return api.IDList{}, api.Errorf(api.CodeInvalid, "the request's body needs the field ids")
	}
	return api.IDList{IDs: sent.IDs.items, Unchecked: sent.Unchecked}, nil
}
