package eta

import (
	"testing"
	"time"
)

func TestTheTimeLeftFollowsThePaceAtTheLastMark(t *testing.T) {
	for want, m := range map[string]Mark{
		"":                                 {},
		", layer 1 of 4":                   {Part: "layer 1 of 4"},
		", layer 2 of 4, about 1m20s left": {"layer 2 of 4", 30 * time.Second, 0.25},
		", output, about 1s left":          {"output", 30 * time.Second, 0.9},
	} {
		if got := m.At(40 * time.Second); got != want {
			t.Errorf("%+v gives %q, not %q", m, got, want)
		}
	}
}
