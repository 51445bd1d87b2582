package protection

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
)

// Print writes the result for people.
func (r *Result) Print(w io.Writer) error {
	where, cost := "under gramine-direct", "the library OS and the protocol"
	if !r.LibraryOS {
		where, cost = "as a plain process, since Gramine is not installed", "the protocol alone"
	}
	fmt.Fprintf(w, "One server binary on loopback, sharing %d cores with its clients.\n", r.Cores)
	fmt.Fprintf(w, "  Off: plain weights and TLS.\n  On:  encrypted weights, TLS, a token and receipts, in a simulated enclave %s.\n\n", where)
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "Clients\tRequests/s off\ton\tRetained\t95% interval\tMedian ms off\ton\t95th percentile ms off\ton\t")
	for _, l := range r.Loads {
		fmt.Fprintf(table, "%d\t%.4g\t%.4g\t%.1f%%\t%.1f to %.1f%%\t%.1f\t%.1f\t%.1f\t%.1f\t\n", l.Clients, l.Off.PerSecond, l.On.PerSecond, 100*l.Retained,
			100*l.Interval[0], 100*l.Interval[1], 1e3*l.Off.MedianSeconds, 1e3*l.On.MedianSeconds, 1e3*l.Off.P95Seconds, 1e3*l.On.P95Seconds)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	e, s := r.Expansion, r.Startup
	fmt.Fprintf(w, "\nExpansion over float32: %.0fx in (%d bytes) and %.0fx out (%d bytes). A simulated receipt adds %d bytes.\n",
		e.Request, e.RequestBytes, e.Response, e.ResponseBytes, e.ReceiptBytes)
	if calls := r.SystemCalls; calls != nil {
		fmt.Fprintf(w, "System calls to the host for each request, under strace:\n  Off: %s\n  On:  %s\n", calls.Off, calls.On)
	}
	fmt.Fprintf(w, "Start-up: %.1f ms with plain weights and %.1f ms with encrypted ones, %+.1f%% (medians of %d).\n",
		1e3*s.PlainSeconds, 1e3*s.EncryptedSeconds, 100*s.Added, s.Runs)
	_, err := fmt.Fprintf(w, "\nThis is the cost of %s, and not of SGX. On hardware each system call\n"+
		"leaves the enclave, memory is encrypted and may page, and the client verifies a quote.\n", cost)
	return err
}

// String gives the total and the most frequent calls.
func (c Calls) String() string {
	const listed = 4
	names := slices.SortedFunc(maps.Keys(c.ByName), func(a, b string) int { return cmp.Or(cmp.Compare(c.ByName[b], c.ByName[a]), cmp.Compare(a, b)) })
	var parts []string
	for _, name := range names[:min(len(names), listed)] {
		parts = append(parts, fmt.Sprintf("%s %.0f", name, c.ByName[name]))
	}
	return fmt.Sprintf("%.0f (%s)", c.PerRequest, strings.Join(parts, ", "))
}
