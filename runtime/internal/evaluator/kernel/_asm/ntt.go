package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// twiddle is a factor in whatever registers its arithmetic needs.
type twiddle []vec

// butterflies is the arithmetic of a transform. Its operations may overwrite their data arguments.
type butterflies interface {
	// enter turns a residue into the arithmetic's own form, and leave turns it back after a forward transform.
	enter(x vec) vec
	leave(x vec) vec
	twiddle(load func(Mem) vec, w, quotient Mem) twiddle
	// split returns x ± w·y.
	split(x, y vec, w twiddle) (vec, vec)
	// join returns x + y and w·(x - y). If grown, x and y may be sums that were not reduced, and
	// the pass ends here.
	join(x, y vec, w twiddle, grown bool) (vec, vec)
	// scale returns the residue w·x.
	scale(x vec, w twiddle) vec
}

// shape says how much independent work fits the registers: columns of a pass, and leaves.
type shape struct{ columns, leaves int }

const passSignature = "dst, src *uint64, n, size, node int, w, quotient *uint64, c *uint64, scale, scaleQuotient uint64"

// pass is one kernel of a transform while it is being written.
type pass struct {
	*isa
	a                      butterflies
	inverse                bool
	dst, src, limit        reg.GPVirtual
	node, roots, quotients reg.GPVirtual
}

func transforms(s *isa, class string, sh shape, arithmetic func(constants) butterflies, directions ...string) {
	for _, direction := range directions {
		begin := func(name string) *pass {
			s.function(class+direction+name, passSignature)
			p := &pass{
				isa: s, a: arithmetic(loadConstants()), inverse: direction == "Inverse",
				dst: argument("dst"), src: argument("src"), limit: argument("n"),
				node: argument("node"), roots: argument("w"), quotients: argument("quotient"),
			}
			LEAQ(Mem{Base: p.dst, Index: p.limit, Scale: 8}, p.limit)
			return p
		}
		if class != "Paired" {
			begin("Outer").across(2, sh.columns, true)
		}
		begin("Two").across(2, sh.columns, false)
		begin("One").across(1, 2, false)
		begin("Leaves").leaves(sh.leaves)
	}
}

// twiddleOf loads the twiddle of node index+offset.
func (p *pass) twiddleOf(load func(Mem) vec, index reg.Register, offset int) twiddle {
	at := func(table reg.Register) Mem { return Mem{Base: table, Index: index, Scale: 8, Disp: 8 * offset} }
	return p.a.twiddle(load, at(p.roots), at(p.quotients))
}

func (p *pass) butterfly(x, y vec, w twiddle, grown bool) (vec, vec) {
	if p.inverse {
		return p.a.join(x, y, w, grown)
	}
	return p.a.split(x, y, w)
}

// order returns the stage that comes i-th of count.
func (p *pass) order(i, count int) int {
	if p.inverse {
		return count - 1 - i
	}
	return i
}

// across does one or two stages whose pairs lie in different registers.
func (p *pass) across(stages, columns int, outer bool) {
	parts, part, part3, children, stop := 1<<stages, argument("size"), GP64(), GP64(), GP64()
	SHLQ(U8(3-stages), part)
	LEAQ(Mem{Base: part, Index: part, Scale: 2}, part3)
	at := func(base reg.Register, i, column int) Mem {
		return []Mem{{Base: base}, {Base: base, Index: part, Scale: 1}, {Base: base, Index: part, Scale: 2},
			{Base: base, Index: part3, Scale: 1}}[i].Offset(column * p.bytes())
	}
	Label("node")
	LEAQ(Mem{Base: p.node, Index: p.node, Scale: 1}, children)
	LEAQ(at(p.dst, 1, 0), stop)
	Label("column")
	x := make([]vec, parts*columns)
	for k := range x {
		if x[k] = p.load(at(p.src, k/columns, k%columns)); outer && !p.inverse {
			x[k] = p.a.enter(x[k])
		}
	}
	for i := range stages {
		stage := p.order(i, stages)
		half := len(x) >> (stage + 1)
		for child := range 1 << stage {
			w := p.twiddleOf(p.broadcast, []reg.Register{p.node, children}[stage], child)
			for k := 2 * half * child; k < 2*half*child+half; k++ {
				x[k], x[k+half] = p.butterfly(x[k], x[k+half], w, stage == 0 && k < columns && !outer)
			}
		}
	}
	if outer && p.inverse {
		w := p.a.twiddle(p.broadcast, argumentAt("scale"), argumentAt("scaleQuotient"))
		for k := range x {
			x[k] = p.a.scale(x[k], w)
		}
	}
	for k := range x {
		p.move(x[k], at(p.dst, k/columns, k%columns))
	}
	p.advance(columns * p.bytes())
	CMPQ(p.dst, stop)
	JB(LabelRef("column"))
	LEAQ(at(p.src, parts-1, 0), p.src)
	LEAQ(at(p.dst, parts-1, 0), p.dst)
	INCQ(p.node)
	CMPQ(p.dst, p.limit)
	JB(LabelRef("node"))
	end()
}

func (p *pass) advance(bytes int) {
	ADDQ(U32(bytes), p.src)
	ADDQ(U32(bytes), p.dst)
}

// leaves does all stages of nodes that fill two registers, count nodes at a time.
func (p *pass) leaves(count int) {
	enter, leave := func(from Mem) vec { return p.a.enter(p.load(from)) }, func(x vec, to Mem) { p.move(p.a.leave(x), to) }
	if pairs, isPaired := p.a.(*paired); isPaired {
		// Its scale is how far apart the halves are.
		apart := argument("scale")
		enter, leave = func(from Mem) vec { return pairs.loadHalves(from, apart) }, func(x vec, to Mem) { pairs.storeHalves(pairs.leave(x), to, apart) }
	}
	if p.inverse {
		leave = func(x vec, to Mem) { p.move(x, to) }
	} else {
		enter = func(from Mem) vec { return p.load(from) }
	}
	Label("leaves")
	x := make([]vec, 2*count)
	for k := range x {
		x[k] = enter(Mem{Base: p.src, Disp: k * p.bytes()})
	}
	for i := range p.stages() {
		stage, first := p.order(i, p.stages()), copyOf(p.node)
		if stage > 0 {
			SHLQ(U8(stage), first)
		}
		for leaf := range count {
			a, b := x[2*leaf], x[2*leaf+1]
			if p.inverse {
				a, b = p.regroup(stage+1, a, b, true)
			}
			w := p.twiddleOf(func(from Mem) vec { return p.spread(stage, from) }, first, leaf<<stage)
			if a, b = p.butterfly(a, b, w, stage == 0); !p.inverse {
				a, b = p.regroup(stage+1, a, b, false)
			}
			x[2*leaf], x[2*leaf+1] = a, b
		}
	}
	for k, v := range x {
		leave(v, Mem{Base: p.dst, Disp: k * p.bytes()})
	}
	p.advance(len(x) * p.bytes())
	ADDQ(U8(count), p.node)
	CMPQ(p.dst, p.limit)
	JB(LabelRef("leaves"))
	end()
}
