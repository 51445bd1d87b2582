package split

import (
	"math"

	"github.com/hecc/hecc/passes/internal/cost"
	"github.com/hecc/hecc/runtime/assisted"
	"github.com/hecc/hecc/runtime/assisted/local"
)

// Ring is a choice of polynomials, with the time that their arithmetic takes beside the first ring's.
type Ring struct {
	LogN, PrimeBits int
	slowness        float64
}

// Rings lists the choices from the fastest to the most precise. Each two bits of the prime halve the error.
var Rings = []Ring{{11, 46, 1}, {11, 49, cost.SlownessAt49Bits}, {12, 61, cost.SlownessAt61Bits}}

// seconds returns the time of a packed product, and the part of it that goes to reading weights.
func (r Ring) seconds(p *assisted.Product, w local.Work) (all, reading float64) {
	parts, pairs := float64(w.Passes*p.Groups), float64(w.InBlocks*w.OutBlocks)
	each := cost.InputSeconds*float64(w.InBlocks) + cost.OutputSeconds*float64(w.OutBlocks) + cost.ProductSeconds*pairs
	reading = cost.WeightSeconds * parts * pairs * float64(w.WeightLength)
	return cost.StepSeconds + parts*each*math.Ldexp(r.slowness, r.LogN) + reading, reading
}

// fastestPacking tries every tile, number of lanes and pair of block sizes that divides the product
// evenly. Thrift makes the host's memory dearer: it counts that many more readings of the weights.
func (r Ring) fastestPacking(p assisted.Product, thrift float64) assisted.Packing {
	var best assisted.Packing
	least, n := math.Inf(1), 1<<r.LogN
	outputs := evenParts(p.Outputs, n)
	p.Packing.Tile = make([]int, len(p.Axes))
	eachTile(p.Axes, p.Packing.Tile, n, func() {
		k := &p.Packing
		k.Lanes, k.Inputs, k.Outputs = 1, 1, 1
		single, fits := local.Count(&p, r.LogN)
		for ; fits && k.Lanes*single.Patch <= n; k.Lanes *= 2 {
			room := n / single.Patch / k.Lanes
			for _, k.Outputs = range outputs {
				if k.Outputs > room {
					break
				}
				k.Inputs = parts(single.Channels, parts(single.Channels, room/k.Outputs))
				work, _ := local.Count(&p, r.LogN)
				all, reading := r.seconds(&p, work)
				if price := all + thrift*reading/float64(work.Passes); price < least {
					least, best = price, *k
					best.Tile = append([]int(nil), k.Tile...)
				}
			}
		}
	})
	return best
}

// eachTile sets tile to each choice of sizes whose product is at most room.
func eachTile(axes []assisted.Axis, tile []int, room int, visit func()) {
	if len(axes) == 0 {
		visit()
		return
	}
	for _, tile[0] = range evenParts(axes[0].Out, room) {
		eachTile(axes[1:], tile[1:], room/tile[0], visit)
	}
}

// evenParts lists the sizes, up to most, that are the least to cut a whole into their number of parts.
func evenParts(whole, most int) []int {
	var sizes []int
	for size := 1; size <= min(whole, most); size++ {
		if parts(whole, parts(whole, size)) == size {
			sizes = append(sizes, size)
		}
	}
	return sizes
}

func parts(whole, part int) int { return (whole + part - 1) / part }
