package passes

import (
	"math"

	"github.com/hecc/hecc/ir/tensor"
)

// Split says how a program of the assisted mode is divided.
type Split struct {
	// Steps counts the products that the host computes for one sample.
	Steps int `json:"steps"`
	// Messages counts those that cross the enclave's boundary, with the client's request and its reply.
	Messages      int   `json:"messages"`
	BytesToHost   int64 `json:"bytes_to_host"`
	BytesFromHost int64 `json:"bytes_from_host"`
	// EnclaveBytes is the enclave's predicted working set with one client, and Connections the number of
	// clients at once that EnclaveBudget holds.
	EnclaveBytes  int64 `json:"enclave_bytes"`
	EnclaveBudget int64 `json:"enclave_budget"`
	Connections   int   `json:"connections"`
	// HostWeights counts the elements of the host's matrices.
	HostWeights    int64        `json:"host_weights"`
	EnclaveWeights []KeptWeight `json:"enclave_weights"`
}

// KeptWeight is a tensor that comes from the model's weights, and that the enclave keeps.
type KeptWeight struct {
	Nodes []string `json:"nodes"`
	// Role is "constant", "matrix", "embedding", "trees", "table", "coefficients" or "channel scales".
	Role  string `json:"role"`
	Shape []int  `json:"shape"`
	Count int    `json:"count"`
}

func (e enclosed) describe(r *Report) {
	plan := &e.packed.Plan
	e.describeJob(r, plan.Spec.ID, plan.LogN, math.Log2(float64(plan.Prime)))
	r.Batch, r.Approximations, r.ClientSteps = 1, []Approximation{}, []string{}
	r.RequestBytes, r.ResponseBytes = int64(plan.Spec.RequestBytes()), int64(plan.Spec.ReplyBytes())
	r.PredictedPeakBytes = e.hostBytes() + plan.Memory.Shared + plan.Memory.Connection
	r.PredictedSeconds = e.packed.ProductSeconds + e.packed.EnclaveSeconds
	r.PredictedByOperation = map[string]float64{"host": e.packed.ProductSeconds, "enclave": e.packed.EnclaveSeconds}
	s := &Split{
		BytesToHost: e.footprint.ToHost, BytesFromHost: e.footprint.FromHost,
		EnclaveBytes: plan.Memory.Shared + plan.Memory.Connection, EnclaveBudget: plan.Memory.Budget,
		Connections: int((plan.Memory.Budget - plan.Memory.Shared) / plan.Memory.Connection), EnclaveWeights: keptWeights(e.program),
	}
	for _, v := range e.program.Values {
		if _, isHost := v.Op.(*tensor.Host); isHost {
			s.Steps, r.Depth = s.Steps+1, 1
		}
	}
	for _, matrix := range e.packed.Matrices {
		s.HostWeights += int64(len(matrix))
	}
	s.Messages, r.Assisted = 2*(s.Steps+1), s
}

func keptWeights(p *tensor.Program) []KeptWeight {
	matrices := map[*tensor.Value]bool{}
	for _, v := range p.Values {
		switch v.Op.(type) {
		case *tensor.Conv, *tensor.MatMul:
			matrices[v.Args[0]], matrices[v.Args[1]] = true, true
		}
	}
	list := []KeptWeight{}
	for _, v := range p.Values {
		traits := v.Traits()
		role, shape := traits.Role, traits.Holds
		if role == "" {
			continue
		}
		if role == "constant" && matrices[v] {
			role = "matrix"
		}
		list = append(list, KeptWeight{nodeNames(v.Origin), role, append([]int{}, shape...), shape.Size()})
	}
	return list
}
