package cli

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestProgress(t *testing.T) {
	for name, c := range map[string]struct {
		total    int64
		lasts    time.Duration
		terminal bool
		want     string
	}{
		"short":    {8, 900 * time.Millisecond, true, ""},
		"log":      {8, 2100 * time.Millisecond, false, "step: 1s, 25%\nstep: 2s, 25%\n"},
		"unknown":  {0, 1100 * time.Millisecond, false, "step: 1s\n"},
		"terminal": {0, 2100 * time.Millisecond, true, "\rstep: 1s\rstep: 2s\r        \r"},
	} {
		synctest.Test(t, func(t *testing.T) {
			var out strings.Builder
			p := startProgress(&out, "step", c.total, time.Second, c.terminal)
			p.Add(2)
			time.Sleep(c.lasts)
			p.Stop()
			if out.String() != c.want {
				t.Errorf("%s: printed %q, want %q", name, out.String(), c.want)
			}
		})
	}
}
