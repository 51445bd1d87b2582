package he

// machine carries out operations on tensors of type T: ciphertexts, or floats. Its methods are
// those of runtime.Evaluator, which generated code calls in the same order.
type machine[T any] interface {
	Layer(name string)
	Progress(part string, done float64)
	Linear(constant int, args ...T) T
	Polynomial(constant int, x T) T
	Mul(a, b T) T
	Add(a, b T) T
	Drop(x T, level int) T
	Bootstrap(x T, period, level int, bound float64) T
	Sine(x T, period, level int, turns float64) T
	Release(values ...T)
}

// interpret runs the program on a machine. It shows each value to observe, if that is not nil.
func interpret[T any](p *Program, m machine[T], inputs []T, observe func(*Value, T)) []T {
	_, constants := p.Constants()
	releases, layers, parts := p.Releases(), p.Layers(), p.Milestones()
	held := map[*Value]T{}
	lookUp := func(values []*Value) []T {
		found := make([]T, len(values))
		for i, v := range values {
			found[i] = held[v]
		}
		return found
	}
	for _, v := range p.Values {
		if part, begins := parts[v]; begins {
			m.Progress(part.Name, part.Done)
		}
		if name, begins := layers[v]; begins {
			m.Layer(name)
		}
		args := lookUp(v.Args)
		//ir:exhaustive
		switch op := v.Op.(type) {
		case *Input:
			held[v] = inputs[op.Index]
		case *Linear:
			held[v] = m.Linear(constants[v], args...)
		case *Polynomial:
			held[v] = m.Polynomial(constants[v], args[0])
		case *Mul:
			held[v] = m.Mul(args[0], args[1])
		case *Add:
			held[v] = m.Add(args[0], args[1])
		case *Drop:
			held[v] = m.Drop(args[0], v.Level)
		case *Bootstrap:
			held[v] = m.Bootstrap(args[0], p.Period(v), v.Level, op.Bound)
		case *Sine:
			held[v] = m.Sine(args[0], p.Period(v), v.Level, op.Turns)
		}
		if observe != nil {
			observe(v, held[v])
		}
		m.Release(lookUp(releases[v])...)
		for _, released := range releases[v] {
			delete(held, released)
		}
	}
	return lookUp(p.Results)
}
