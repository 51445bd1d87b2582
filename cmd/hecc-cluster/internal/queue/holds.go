package queue

import (
	"context"
	"time"
)

// longestHold bounds work that holds keys. The hold of a gateway that has died lasts twice as long.
const longestHold = time.Minute

// holding keeps the pieces of some keys while work finds them current and comes to depend on them. Whoever deletes pieces first
// withdraws their record and then looks for holds, so either work sees the one or that sees the other.
func (q *Queue) holding(ctx context.Context, keys string, work func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, longestHold)
	defer cancel()
	hold, err := q.add(ctx, q.subject("holds", keys), nil)
	if err != nil {
		return err
	}
	defer q.drop(ctx, q.holds, hold)
	return work(ctx)
}

func (q *Queue) isHeld(ctx context.Context, keys string) (bool, error) {
	holds, err := q.subjects(ctx, q.holds, q.subject("holds", keys))
	return len(holds) > 0, err
}
