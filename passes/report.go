package passes

import (
	"math"
	"reflect"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/approximate"
	"github.com/hecc/hecc/passes/internal/cost"
	"github.com/hecc/hecc/passes/internal/like"
	"github.com/hecc/hecc/passes/internal/tail"
	"github.com/hecc/hecc/runtime"
)

// Report says what the compiler made of a model.
type Report struct {
	// Program is the hash by which clients know the program, and Revision the SHA-256 of its weights. A model that is compiled
	// to be like another has that one's Program.
	Program      string `json:"program"`
	Revision     string `json:"revision"`
	Mode         Mode   `json:"mode"`
	SecurityBits int    `json:"security_bits"`
	LogN         int    `json:"log_n"`
	// LogQP is the size in bits of the largest modulus of any key.
	LogQP  float64 `json:"log_qp"`
	Secret string  `json:"secret"`
	// SparseLogQP is the modulus of bootstrapping's key under its sparse secret, or 0.
	SparseLogQP float64 `json:"sparse_log_qp"`
	// Magnitudes gives, by input, the power of two nearest to each column's numbers in the calibration samples. By it a later
	// compile that is to be like this one notices a change of units.
	Magnitudes map[string][]float64 `json:"magnitudes,omitempty"`
	// Batch is the most samples that one evaluation serves.
	Batch int `json:"batch"`
	// Depth counts the levels along the longest path.
	Depth      int `json:"depth"`
	Bootstraps int `json:"bootstraps"`
	// Rotations counts those of one evaluation, outside bootstraps.
	Rotations    int   `json:"rotations"`
	RotationKeys int   `json:"rotation_keys"`
	KeyBytes     int64 `json:"key_bytes"`
	// RequestBytes and ResponseBytes are the sizes of one evaluation's ciphertexts.
	RequestBytes  int64   `json:"request_bytes"`
	ResponseBytes int64   `json:"response_bytes"`
	Tolerance     float64 `json:"tolerance"`
	// PredictedError is simulated, with noise, on calibration samples that no polynomial was fitted to and
	// on the hardest of the others. PredictedOutputs gives it for each output, in that output's units.
	PredictedError     float64       `json:"predicted_error"`
	PredictedOutputs   []OutputError `json:"predicted_outputs"`
	PredictedPeakBytes int64         `json:"predicted_peak_bytes"`
	// PredictedSeconds is for one thread of an AMD Zen 3 with the AVX2 kernels.
	PredictedSeconds     float64            `json:"predicted_seconds"`
	PredictedByOperation map[string]float64 `json:"predicted_seconds_by_operation"`
	// BudgetSeconds is the part of that spent on weights and keys that the memory budget has no room for.
	BudgetSeconds float64 `json:"budget_seconds"`
	// CalibrationSamples is 0 if the inputs' range was given or assumed.
	CalibrationSamples int `json:"calibration_samples"`
	// DistinctSamples counts those that were used, and Outliers lists the wild ones that were not, from 1.
	DistinctSamples int             `json:"distinct_samples"`
	Outliers        []int           `json:"outliers,omitempty"`
	Approximations  []Approximation `json:"approximations"`
	// FailureProbability is set for a program with exact tables. It bounds the probability that noise makes any one look-up or
	// whole output wrong.
	FailureProbability float64 `json:"failure_probability,omitempty"`
	// ClientSteps names the final, weight-free nodes that the client applies after decrypting.
	ClientSteps []string `json:"client_steps"`
	// ClientSeesScores says that some of those only pick among scores, all of which the client so learns.
	ClientSeesScores bool `json:"client_sees_scores"`
	// Trees lists the tree ensembles, and Rounding is nil unless the model is quantised.
	Trees    []Trees   `json:"trees,omitempty"`
	Rounding *Rounding `json:"rounding,omitempty"`
	// Assisted is nil in any other mode.
	Assisted *Split `json:"assisted,omitempty"`
}

// Approximation is a function that a polynomial stands in for.
type Approximation struct {
	Nodes    []string `json:"nodes"`
	Function string   `json:"function"`
	Degree   int      `json:"degree"`
	// Lo and Hi bound the widest interval of any channel.
	Lo float64 `json:"lo"`
	Hi float64 `json:"hi"`
	// Margin is the distance from a step of the function within which an argument may be flagged.
	Margin float64 `json:"margin,omitempty"`
	// Error is this polynomial's predicted effect on the outputs.
	Error float64 `json:"error"`
	// InBootstrap says that the polynomial is in the sine that a bootstrap returns.
	InBootstrap bool `json:"in_bootstrap,omitempty"`
}

// describeJob fills in what every mode reports alike.
func (j *job) describeJob(r *Report, program string, logN int, logQP float64) {
	r.Program, r.Mode, r.SecurityBits, r.Secret = program, j.options.Mode, 128, "uniform-ternary"
	r.LogN, r.LogQP = logN, math.Ceil(100*logQP)/100
	r.Tolerance, r.Magnitudes = j.options.Tolerance, like.Measure(j.signature().Inputs, j.options.Samples)
}

func (s scheduled) describe(r *Report) {
	spec := s.circuit.Spec
	s.describeJob(r, spec.ID, spec.Parameters.LogN, s.ring.LogQP())
	r.SparseLogQP = math.Ceil(100*s.ring.SparseLogQP()) / 100
	r.PredictedSeconds, r.BudgetSeconds = s.choice.Seconds+s.memory.ExtraSeconds, s.memory.ExtraSeconds
	r.PredictedPeakBytes, r.Batch = s.memory.Peak, spec.BatchSize()
	ops := cost.Outline(s.circuit)
	r.FailureProbability = cost.Failure(ops)
	depths := make([]int, len(ops))
	r.PredictedByOperation = map[string]float64{}
	for i, op := range ops {
		if op.Kind != cost.Input {
			r.PredictedByOperation[op.Kind.String()] += s.choice.Chain.Seconds(op, op.Level)
		}
		for _, arg := range op.Args {
			depths[i] = max(depths[i], depths[arg]+op.Depth)
		}
		r.Depth, r.Rotations = max(r.Depth, depths[i]), r.Rotations+op.Rotations()
		if op.Kind.Bootstraps() {
			r.Bootstraps += op.Count
		}
	}
	for _, key := range spec.Keys {
		r.KeyBytes += s.ring.KeyBytes(key)
		if key.Kind == runtime.Rotation {
			r.RotationKeys++
		}
	}
	for _, input := range spec.Encrypted() {
		r.RequestBytes += int64(input.Layout.Count) * s.ring.CiphertextBytes(input.Level, true)
	}
	for _, result := range spec.Results {
		r.ResponseBytes += int64(result.Layout.Count) * s.ring.CiphertextBytes(result.Level, false)
	}
	r.Approximations, r.ClientSteps = approximations(s.series), s.clientSteps(s.series.Program)
	r.ClientSeesScores = !s.options.EncryptedTail && slices.ContainsFunc(spec.Outputs, func(o runtime.Output) bool {
		return slices.ContainsFunc(o.Steps, func(step runtime.Step) bool {
			return slices.Contains([]runtime.StepKind{runtime.ArgMax, runtime.Positive, runtime.Top, runtime.TopPlaces, runtime.Vote}, step.Kind)
		})
	})
}

func approximations(series *approximate.Result) []Approximation {
	list := []Approximation{}
	for _, v := range series.Program.Values {
		if s := series.Series[v]; s != nil && !s.Exact {
			list = append(list, Approximation{Nodes: nodeNames(s.Origin), Function: s.Function, Degree: s.Degree, Lo: s.Lo, Hi: s.Hi, Margin: s.Margin, Error: s.Error, InBootstrap: s.InSine})
		}
	}
	// The rounds of a tournament are all alike.
	return slices.CompactFunc(list, func(a, b Approximation) bool { return reflect.DeepEqual(a, b) })
}

func (j *job) clientSteps(p *tensor.Program) []string {
	steps, listed := []string{}, map[string]bool{}
	for _, output := range p.Outputs {
		_, rest := tail.Split(output.Value)
		for _, v := range rest {
			step := tail.Name(v)
			if _, isIndex := v.Op.(*tensor.ArgMax); isIndex && j.options.EncryptedTail {
				step = "one-hot decoding"
			}
			if name := step + " in " + v.Origin.String(); !listed[name] {
				steps, listed[name] = append(steps, name), true
			}
		}
	}
	return steps
}
