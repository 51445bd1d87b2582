package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/hecc/hecc/cmd/hecc/internal/check"
	"github.com/hecc/hecc/cmd/hecc/internal/latency"
	"github.com/hecc/hecc/compiler"
)

type assistedProgram struct {
	compiled
	runnable
}

func (p assistedProgram) audit(ctx context.Context, o check.Options) (*check.Ledger, error) {
	return check.Assisted(ctx, p.compiled, o)
}

func (p assistedProgram) bench(ctx context.Context, o latency.Options) (*latency.Figures, error) {
	return latency.MeasureAssisted(ctx, p.Assisted(), o)
}

func (p assistedProgram) summarise(s summary) {
	r := p.Report()
	a := r.Assisted
	s.row("Trust", "an SGX enclave holds the secret key, and sees every input and output")
	if a.Steps == 0 {
		s.row("Host", "nothing, so encryption adds nothing to running the model in an enclave")
	} else {
		s.row("Host", "%s on ciphertexts, with %s", count(a.Steps, "product"), count(a.HostWeights, "weight"))
	}
	s.keptWeights(r)
	s.row("Working set", "%s for one client, in a budget of %s that holds %s", byteSize(a.EnclaveBytes), byteSize(a.EnclaveBudget), count(a.Connections, "client"))
	s.row("Traffic", "%s a sample: %s to the host and %s back", count(a.Messages, "message"), byteSize(a.BytesToHost), byteSize(a.BytesFromHost))
	s.cost(r, "Both parties")
}

// keptWeights counts the enclave's numbers by their role.
func (s summary) keptWeights(r compiler.Report) {
	counts, total := map[string]int{}, 0
	for _, weight := range r.Assisted.EnclaveWeights {
		counts[weight.Role] += weight.Count
		total += weight.Count
	}
	s.row("Enclave", "every other step, exactly, with %s that it keeps", count(total, "weight"))
	var parts []string
	for _, role := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%s: %d", role, counts[role]))
	}
	if len(parts) > 0 {
		s.row("", "%s (plan.json lists each tensor)", strings.Join(parts, ", "))
	}
}

func (assistedProgram) nextSteps(dir string) string {
	return fmt.Sprintf(`Next, to try it without SGX, and so without privacy:
  cd %s && go build -o bin/ ./cmd/...
  bin/host serve --weights weights.bin &
  bin/server serve --enclave simulated --weights weights.bin &
  bin/client infer --server 127.0.0.1:8443 --simulated-enclave --input FILE
To build the real enclave, see bin/enclave --help.
`, dir)
}

func (p assistedProgram) runner() runner { return runner{p.runnable, assistedTiming} }

func assistedTiming(f runFigures) (how, each string) {
	return fmt.Sprintf("in assisted mode, with the host's part under %d-bit encryption", f.SecurityBits),
		fmt.Sprintf("each after %.3g s to set up the connection", f.SetupSeconds)
}

// levelCell leaves the column out: this mode has no levels.
func (assistedProgram) levelCell(any) string { return "" }

func (p assistedProgram) ledgerTotal(l *check.Ledger) string {
	a := p.Report().Assisted
	return fmt.Sprintf("Each sample: %.3g s, with %s to the host and %s back", l.Seconds, byteSize(a.BytesToHost), byteSize(a.BytesFromHost))
}

// operationLabels spells out the assisted mode's keys of SecondsByOperation.
var operationLabels = map[string]string{"host": "exchanges with the host", "enclave": "the enclave's own steps"}

func (p assistedProgram) latencyRows(table io.Writer, f *latency.Figures) {
	r := p.Report()
	printThroughput(table, r, f)
	fmt.Fprintf(table, "Shares of the time\thost %.0f%%, enclave %.0f%%\t\n", 100*f.HostShare, 100*(1-f.HostShare))
	fmt.Fprintf(table, "Latency in R16\t%.3g (R16 is %.3g s)\t\n", f.EvalR16, f.R16Seconds)
	if f.SavedPercent != nil {
		fmt.Fprintf(table, "Latency in fhe mode\t%.3g s (this mode saves %.2f%%)\t\n", f.FHESeconds, *f.SavedPercent)
	}
	fmt.Fprintf(table, "Plaintext model\t%.3g s on 1 thread\t\n", f.PlaintextSeconds)
	fmt.Fprintf(table, "Connection set-up\t%.3g s\t\n", f.SetupSeconds)
	fmt.Fprintf(table, "Start-up\t%.3g s for weights\t\n", f.WeightSeconds)
	t, predicted := f.Traffic, r.Assisted
	fmt.Fprintf(table, "Enclave's boundary\t%s, %s\t%s\n", count(t.Messages, "message"), byteSize(t.ToHost+t.FromHost+t.FromClient+t.ToClient), count(predicted.Messages, "message"))
	fmt.Fprintf(table, "  host\t%s out, %s in\t%s out, %s in\n", byteSize(t.ToHost), byteSize(t.FromHost), byteSize(predicted.BytesToHost), byteSize(predicted.BytesFromHost))
	fmt.Fprintf(table, "  client\t%s out, %s in\t\n", byteSize(t.ToClient), byteSize(t.FromClient))
}
