package queue

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// The queue has lanes, at which workers take turns. A client's jobs share a lane, which they have to themselves while there are
// no more clients than lanes. A consumer for each client would have NATS hold an election for each.
const (
	lanes = 8
	// plainLane has the jobs whose subjects name only their keys, as in the first release. Every worker reads it.
	plainLane = lanes
)

func consumerName(lane int) string {
	if lane == plainLane {
		return "workers"
	}
	return fmt.Sprint("lane", lane)
}

func (q *Queue) laneSubject(keys, client string, lane int) string {
	if lane == plainLane {
		return q.subject("jobs", keys)
	}
	return q.subject("jobs", fmt.Sprint(keys, ".", client, ".", lane))
}

func (q *Queue) hasLanes(work *jetstream.StreamInfo) bool {
	return slices.Contains(work.Config.Subjects, q.subject("jobs", ">"))
}

// census counts the jobs that have not ended.
type census struct {
	places, free     int
	byLane           [lanes + 1]int
	byClient, byKeys map[string]int
	laneOf           map[string]int
	keysOf           map[string]map[string]bool
	// hasLanes is false if the queue is as an older gateway defines it.
	hasLanes bool
}

func (q *Queue) count(ctx context.Context) (census, error) {
	info, err := q.work.Info(ctx, jetstream.WithSubjectFilter(q.subject("jobs", ">")))
	if err != nil {
		return census{}, err
	}
	c := census{places: int(info.Config.MaxMsgs), byClient: map[string]int{}, byKeys: map[string]int{}, laneOf: map[string]int{}}
	c.free, c.hasLanes, c.keysOf = c.places-int(info.State.Msgs), q.hasLanes(info), map[string]map[string]bool{}
	for subject, count := range info.State.Subjects {
		words := strings.Split(strings.TrimPrefix(subject, q.subject("jobs", "")), ".")
		keys, client, lane := words[0], words[0], plainLane
		if n, err := strconv.ParseUint(words[len(words)-1], 10, 8); len(words) == 3 && err == nil && n < lanes {
			client, lane = words[1], int(n)
			c.laneOf[client] = lane
		}
		if c.keysOf[client] == nil {
			c.keysOf[client] = map[string]bool{}
		}
		c.keysOf[client][keys] = true
		c.byLane[lane] += int(count)
		c.byClient[client] += int(count)
		c.byKeys[keys] += int(count)
	}
	return c, nil
}

// census is count, repeated until NATS answers.
func (q *Queue) census(ctx context.Context) (c census, err error) {
	err = q.persist(ctx, func(ctx context.Context) (err error) {
		c, err = q.count(ctx)
		return err
	})
	return c, err
}

// laneFor returns the lane that a client is in, or else the shortest.
func (c census) laneFor(client string) int {
	if lane, ok := c.laneOf[client]; ok {
		return lane
	}
	// Clients that arrive together see the same lanes, so each begins to look at its own.
	first, shortest := spread(client, lanes), slices.Min(c.byLane[:lanes])
	for c.byLane[first] != shortest {
		first = (first + 1) % lanes
	}
	return first
}

func spread(client string, over uint32) int { return int(crc32.ChecksumIEEE([]byte(client)) % over) }

// wake tells one idle worker of a job in a lane.
func (q *Queue) wake(lane int) {
	_ = q.conn.Publish(q.subject("wake", "worker"), []byte{'0' + byte(lane)})
}

// next returns a message from the next lane that has one, or else waits a moment for one to come. It may return nil.
func (q *Queue) next() (jetstream.Msg, error) {
	woken := make(chan *nats.Msg, 64)
	notices, err := q.conn.ChanQueueSubscribe(q.subject("wake", "worker"), "idle", woken)
	if err != nil {
		return nil, err
	}
	defer func() {
		// The jobs that this call was told of and did not take are for others.
		for _ = notices.Unsubscribe(); len(woken) > 0; {
			notice := <-woken
			_ = q.conn.Publish(notice.Subject, notice.Data)
		}
	}()
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	c, err := q.count(ctx)
	if err != nil {
		return nil, err
	}
	var faults error
	for step, last := 1, int(q.lastLane.Load()); step <= len(c.byLane); step++ {
		if lane := (last + step) % len(c.byLane); c.byLane[lane] > 0 {
			message, err := q.take(ctx, lane, 0)
			if message != nil {
				return message, nil
			}
			faults = errors.Join(faults, err)
		}
	}
	const moment = time.Second / 4
	if !c.hasLanes {
		// Such a gateway wakes nobody. And once it has taken the consumer's filter away, NATS finds jobs only for a request that waits.
		return q.take(ctx, plainLane, moment)
	}
	select {
	case notice := <-woken:
		if lane, err := strconv.ParseUint(string(notice.Data), 10, 8); err == nil && lane <= plainLane {
			// The lane's consumer may hear of the job after its gateway has.
			return q.take(ctx, int(lane), moment/4)
		}
	// Nobody tells of a job that is handed back, or whose lease runs out.
	case <-time.After(moment):
	}
	return nil, faults
}

// take returns a lane's first message that no worker holds, or nil if there is none after some wait.
func (q *Queue) take(ctx context.Context, lane int, wait time.Duration) (_ jetstream.Msg, err error) {
	consumer := q.consumers[lane].Load()
	if consumer == nil {
		found, err := q.js.Consumer(ctx, q.name("jobs"), consumerName(lane))
		if err != nil {
			return nil, err
		}
		consumer = &found
		q.consumers[lane].Store(consumer)
	}
	var batch jetstream.MessageBatch
	if wait == 0 {
		batch, err = (*consumer).FetchNoWait(1)
	} else {
		batch, err = (*consumer).Fetch(1, jetstream.FetchMaxWait(wait))
	}
	if err != nil {
		return nil, err
	}
	if message := <-batch.Messages(); message != nil {
		q.lastLane.Store(int32(lane))
		return message, nil
	}
	return nil, batch.Error()
}

// Depth counts the jobs that wait for a worker, and those that one holds.
func (q *Queue) Depth(ctx context.Context) (waiting, running int, err error) {
	consumers := q.work.ListConsumers(ctx)
	for info := range consumers.Info() {
		waiting, running = waiting+int(info.NumPending), running+info.NumAckPending
	}
	return waiting, running, consumers.Err()
}
