package onnx

import (
	"fmt"
	"slices"
)

// order checks the graph's wiring. It returns the nodes that the outputs need, each after those that
// feed it and otherwise as the file has them, and the tensors that are needed.
func order(nodes []*node, supplied, outputs []edge) ([]*node, map[edge]bool, error) {
	// A tensor that the graph supplies has a nil maker.
	s := sorter{makers: map[edge]*node{}, state: map[*node]visit{}}
	for _, name := range supplied {
		s.makers[name] = nil
	}
	delete(s.makers, edge{})
	for _, n := range nodes {
		for _, output := range n.outputs {
			if _, defined := s.makers[output]; defined {
				return nil, nil, n.errorf("its output %q is already defined", output.name)
			}
			if output.name != "" {
				s.makers[output] = n
			}
		}
	}
	for _, n := range nodes {
		if err := s.visit(n); err != nil {
			return nil, nil, err
		}
	}
	needed := map[edge]bool{}
	for _, name := range outputs {
		if _, defined := s.makers[name]; !defined {
			return nil, nil, fmt.Errorf("output %q is not defined by any node, input or weight", name.name)
		}
		needed[name] = true
	}
	var live []*node
	for _, n := range slices.Backward(s.sorted) {
		if slices.ContainsFunc(n.outputs, func(e edge) bool { return needed[e] }) {
			live = append(live, n)
			for _, input := range n.inputs {
				needed[input] = input.name != ""
			}
		}
	}
	slices.Reverse(live)
	return live, needed, nil
}

// namesOf returns the edges of a graph's inputs, weights or outputs.
func namesOf[T interface{ GetName() string }](list []T) []edge {
	edges := make([]edge, len(list))
	for i, named := range list {
		edges[i] = edge{name: named.GetName()}
	}
	return edges
}

type visit int

const (
	unseen visit = iota
	underWay
	finished
)

type sorter struct {
	makers map[edge]*node
	state  map[*node]visit
	sorted []*node
}

func (s *sorter) visit(n *node) error {
	if n == nil || s.state[n] != unseen {
		return nil
	}
	s.state[n] = underWay
	for _, input := range n.inputs {
		maker, defined := s.makers[input]
		if !defined && input.name != "" {
			return n.errorf("its input %q is not defined by any node, input or weight", input.name)
		}
		if s.state[maker] == underWay {
			return n.errorf("the graph has a cycle: its input %q depends on its own output", input.name)
		}
		if err := s.visit(maker); err != nil {
			return err
		}
	}
	s.state[n] = finished
	s.sorted = append(s.sorted, n)
	return nil
}
