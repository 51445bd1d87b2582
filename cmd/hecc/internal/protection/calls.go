package protection

import (
	"context"
	"os"
	"regexp"
	"time"
)

// Calls counts the system calls that a server's process makes of the host, for each request of one
// client. Tracing slows the process, which makes its timers and idle threads count for more.
type Calls struct {
	PerRequest float64            `json:"per_request"`
	ByName     map[string]float64 `json:"by_name"`
}

// countCalls runs both servers again, under strace.
func (s *site) countCalls(ctx context.Context, c *client, duration time.Duration) (*Pair[Calls], error) {
	// With -D the server stays our child, and gets our signals.
	tracer := func(trace string) []string {
		return []string{"strace", "-D", "-f", "-qq", "-e", "raw=all", "-o", trace}
	}
	traces := Pair[string]{s.path("off.trace"), s.path("on.trace")}
	both, err := s.startBoth(ctx, []*client{c}, &Pair[[]string]{tracer(traces.Off), tracer(traces.On)})
	if err != nil {
		return nil, err
	}
	defer both.Off.stop()
	defer both.On.stop()
	var calls Pair[Calls]
	if calls.Off, err = traced(ctx, both.Off, traces.Off, duration); err != nil {
		return nil, err
	}
	if calls.On, err = traced(ctx, both.On, traces.On, duration); err != nil {
		return nil, err
	}
	return &calls, nil
}

func traced(ctx context.Context, s *server, path string, duration time.Duration) (Calls, error) {
	before, err := os.Stat(path)
	if err != nil {
		return Calls{}, err
	}
	var t tally
	if err := t.drive(ctx, s.callers, duration); err != nil {
		return Calls{}, err
	}
	trace, err := os.ReadFile(path)
	if err != nil {
		return Calls{}, err
	}
	return parseTrace(trace[before.Size():], len(t.latencies)), nil
}

// callLine matches where a call begins, and neither where it resumes nor a signal.
var callLine = regexp.MustCompile(`(?m)^\d+ +(\w+)\(`)

func parseTrace(trace []byte, requests int) Calls {
	matches := callLine.FindAllSubmatch(trace, -1)
	calls := Calls{PerRequest: float64(len(matches)) / float64(requests), ByName: map[string]float64{}}
	for _, match := range matches {
		calls.ByName[string(match[1])]++
	}
	for name := range calls.ByName {
		calls.ByName[name] /= float64(requests)
	}
	return calls
}
