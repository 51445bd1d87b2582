package protection

import (
	"context"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

const fewestRounds = 8

// alternate gives each side turns of about a second, for some time in all. The order off, on, on, off
// shares any drift of the machine between both.
func alternate(ctx context.Context, callers Pair[[]caller], duration time.Duration) ([]Pair[tally], error) {
	rounds := make([]Pair[tally], max(fewestRounds, 2*int(duration/(2*time.Second))))
	for turn := range 2 * len(rounds) {
		side, t := callers.Off, &rounds[turn/2].Off
		if turn%4 == 1 || turn%4 == 2 {
			side, t = callers.On, &rounds[turn/2].On
		}
		if err := t.drive(ctx, side, duration/time.Duration(len(rounds))); err != nil {
			return nil, err
		}
	}
	return rounds, nil
}

func pool(rounds []Pair[tally]) (all Pair[tally]) {
	for _, round := range rounds {
		all.Off.add(round.Off)
		all.On.add(round.On)
	}
	return all
}

func retained(rounds []Pair[tally]) float64 {
	all := pool(rounds)
	return all.On.perSecond() / all.Off.perSecond()
}

// interval is Student's at 95%, with the jackknife's error of the ratio's logarithm. It leaves out whole
// rounds, so what slows both turns of one does not count as noise.
func interval(rounds []Pair[tally]) [2]float64 {
	n, without := float64(len(rounds)), make([]float64, len(rounds))
	for i := range rounds {
		without[i] = math.Log(retained(slices.Concat(rounds[:i], rounds[i+1:])))
	}
	standardError := stat.StdDev(without, nil) * (n - 1) / math.Sqrt(n)
	factor := math.Exp(distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(0.975) * standardError)
	ratio := retained(rounds)
	return [2]float64{ratio / factor, ratio * factor}
}
