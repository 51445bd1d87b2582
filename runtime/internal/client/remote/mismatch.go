package remote

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/route"
	"github.com/hecc/hecc/runtime/jobs"
)

// blameProgram rewords the refusal of a body if the server runs another program. The server can
// tell that only from a request that it reads, and so speaks of sizes or parameters instead.
func (c *caller) blameProgram(ctx context.Context, err error) error {
	refusal, ok := errors.AsType[*Error](err)
	if !ok || c.program == "" || !slices.Contains([]string{route.TooLarge, route.BadRequest, route.BadUpload}, refusal.Code) {
		return err
	}
	var info jobs.Info
	r, failure := c.once(ctx, call{method: http.MethodGet, path: route.Info}, false)
	if failure != nil || r.decode(&info) != nil || info.Program == "" || info.Program == c.program {
		return err
	}
	reworded := *refusal
	reworded.Message = fmt.Sprintf("the server runs another program (%.12s, and this is %.12s)", route.Printable(info.Program), c.program)
	return hint.Add(&reworded, "check the server's address; if its model was compiled again, get the new program.json or client")
}
