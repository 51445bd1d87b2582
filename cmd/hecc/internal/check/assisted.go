package check

import (
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/hecc/hecc/compiler"
	"github.com/hecc/hecc/internal/run"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime/assisted"
	"github.com/hecc/hecc/runtime/assisted/local"
)

// splitAudit follows samples through a program of the assisted mode.
type splitAudit struct {
	split     *tensor.Program
	simulator *local.Simulator
	// layers holds, for the last operation of each layer, that layer.
	layers map[int]*Layer
	kept   *spool
}

// passage is what a run leaves of each layer.
type passage struct {
	elements map[*Layer]spooled
	seconds  map[*Layer]float64
}

func (l *Ledger) auditAssisted(ctx context.Context, program *compiler.Program, o Options, kept *spool, done answered) error {
	simulator, err := local.NewSimulator(program.Assisted())
	if err != nil {
		return err
	}
	a := splitAudit{program.Split(), simulator, map[int]*Layer{}, kept}
	l.Layers = append(l.Layers, splitLayers(a.split)...)
	for _, layer := range l.Layers {
		a.layers[layer.Value] = layer
	}
	evaluate := func(s int, observe local.Observer) (run.Batch, error) {
		return run.Single(simulator.Infer(ctx, o.Inputs[s], run.Noise(s), observe))
	}
	if !o.Simulate {
		c, err := run.Connect(ctx, program.Assisted(), o.Threads, o.Progress)
		if err != nil {
			return err
		}
		defer c.Close()
		evaluate = func(s int, observe local.Observer) (run.Batch, error) { return c.Answer(ctx, o.Inputs[s], observe) }
	}
	o.Progress.Step("checking", int64(len(o.Inputs)))
	for s, sample := range o.Inputs {
		p, observe := a.follow(!o.Simulate)
		batch, err := evaluate(s, observe)
		if err == nil && batch.Rows[0] != nil {
			err = a.add(ctx, sample, p)
		}
		if err == nil {
			err = kept.empty()
		}
		if err == nil {
			err = done(s, batch.Rows[0])
		}
		if err != nil {
			return err
		}
		o.Progress.Add(1)
	}
	return nil
}

// splitLayers makes a layer of each of the host's operations, and of each node's operations between them.
func splitLayers(p *tensor.Program) (layers []*Layer) {
	const inEnclave, onHost = "enclave", "host"
	for i, v := range p.Values {
		layer := &Layer{Value: i, Operation: inEnclave, Nodes: nodeNames(v.Origin)}
		switch v.Op.(type) {
		case *tensor.Input, *tensor.Const, *tensor.Reshape:
			continue
		case *tensor.Host:
			layer.Operation = onHost
		}
		if last := len(layers) - 1; last >= 0 && layer.Operation == inEnclave && layers[last].Operation == inEnclave && slices.Equal(layers[last].Nodes, layer.Nodes) {
			layers = layers[:last]
		}
		layers = append(layers, layer)
	}
	return layers
}

// follow returns an observer for a run that is about to begin, and what it fills in.
func (a splitAudit) follow(timed bool) (passage, local.Observer) {
	p, began := passage{map[*Layer]spooled{}, map[*Layer]float64{}}, time.Now()
	return p, func(op int, elements []float64) {
		if layer := a.layers[op]; layer != nil {
			if timed {
				p.seconds[layer] = time.Since(began).Seconds()
			}
			p.elements[layer] = a.kept.put(elements)
			began = time.Now()
		}
	}
}

// add compares a run with the reference interpreter, and with the simulator without noise. Those two
// go in step, so that neither's values need keeping.
func (a splitAudit) add(ctx context.Context, sample [][]float64, p passage) error {
	steps, err := a.split.Steps(sample)
	if err != nil {
		return err
	}
	next, stop := iter.Pull2(steps)
	defer stop()
	_, err = a.simulator.Infer(ctx, sample, nil, func(op int, clean []float64) {
		_, exact, _ := next()
		if layer := a.layers[op]; layer != nil {
			layer.compare(exact, clean, a.kept.get(p.elements[layer]))
			layer.Seconds += p.seconds[layer]
		}
	})
	if errors.Is(err, assisted.ErrOutOfRange) {
		// The values are there even so.
		return nil
	}
	return err
}
