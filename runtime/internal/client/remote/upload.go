package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/hecc/hecc/runtime/internal/route"
	"github.com/hecc/hecc/runtime/jobs"
)

const (
	// mostUploadRounds bounds how often a server may lose or spoil parts of one upload.
	mostUploadRounds = 3
	// checkPart is how long a server may take over each part when it checks the whole.
	checkPart = time.Second
)

// upload sends whatever parts of the keys the server lacks.
func (c *Connection) upload(ctx context.Context) (err error) {
	select {
	case c.uploading <- struct{}{}:
		defer func() { <-c.uploading }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for range mostUploadRounds {
		err = c.caller.send(ctx, call{method: http.MethodGet, path: route.Keys + c.name.String()})
		if errors.Is(err, jobs.ErrUnknownKeys) {
			err = c.sendParts(ctx)
		}
		if !errors.Is(err, jobs.ErrBadUpload) {
			break
		}
	}
	return err
}

func (c *Connection) sendParts(ctx context.Context) error {
	path, parts := route.Uploads+c.name.String(), (c.size+jobs.PartBytes-1)/jobs.PartBytes
	r, err := c.caller.do(ctx, call{method: http.MethodGet, path: path})
	if err != nil {
		return err
	}
	var arrived struct{ Parts uint32 }
	if err := r.decode(&arrived); err != nil {
		return err
	}
	for index := int64(arrived.Parts); index < parts; index++ {
		// Each part has a buffer of its own, because the transport may still hold that of a cut attempt.
		part := make([]byte, min(jobs.PartBytes, c.size-index*jobs.PartBytes))
		if _, err := io.ReadFull(io.NewSectionReader(c.keys, index*jobs.PartBytes, jobs.PartBytes), part); err != nil {
			return fmt.Errorf("reading the evaluation keys: %w", err)
		}
		err := c.caller.send(ctx, call{method: http.MethodPut, path: fmt.Sprintf("%s/%d", path, index), body: part, welcome: index > 0})
		if err != nil {
			return err
		}
	}
	return c.caller.send(ctx, call{method: http.MethodPost, path: fmt.Sprintf("%s?parts=%d", path, parts), work: time.Duration(parts) * checkPart})
}
