package clientcmd

import (
	"errors"

	"github.com/hecc/hecc/runtime/internal/route"
	"github.com/hecc/hecc/runtime/remote"
)

func isOverQuota(err error) bool {
	refusal, ok := errors.AsType[*remote.Error](err)
	return ok && refusal.Code == route.OverQuota
}
