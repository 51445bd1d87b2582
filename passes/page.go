package passes

import (
	"io"

	"github.com/hecc/hecc/passes/internal/page"
)

// writePage completes a page, if one is wanted, with whatever the passes that ran have found.
func writePage(p *page.Page, w io.Writer, result *Result) error {
	if p == nil {
		return nil
	}
	if result.approximated != nil {
		p.AddCurves(result.approximated)
	}
	if r := result.Report; r.Program != "" {
		p.AddFact("Security", "%d bits, ring 2^%d", r.SecurityBits, r.LogN)
		p.AddFact("Depth", "%d", r.Depth)
		p.AddFact("Bootstraps", "%d", r.Bootstraps)
		p.AddFact("Keys", "%.1f MiB", float64(r.KeyBytes)/mebibyte)
		p.AddFact("Predicted error", "%.2g (tolerance %g)", r.PredictedError, r.Tolerance)
		p.AddFact("Predicted time", "%.3g s on one core", r.PredictedSeconds)
		p.AddFact("Predicted memory", "%d MiB", r.PredictedPeakBytes/mebibyte)
	}
	if s := result.Report.Assisted; s != nil {
		p.AddFact("Steps on the host", "%d", s.Steps)
		p.AddFact("Enclave's working set", "%d of %d MiB", mebibytes(s.EnclaveBytes), s.EnclaveBudget/mebibyte)
	} else if result.Report.Program != "" {
		if err := p.AddProgram(result.HE); err != nil {
			return err
		}
	}
	return p.Write(w)
}
