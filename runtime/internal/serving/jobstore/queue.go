package jobstore

import "github.com/hecc/hecc/runtime/internal/serving/fair"

// queue lets clients take turns, and within each client the owners of its jobs.
type queue struct {
	// turns names a client once for each of its jobs.
	turns    fair.Queue[string]
	ofClient map[string]*fair.Queue[*job]
}

func (q *queue) len() int { return q.turns.Len() }

func (q *queue) push(j *job) {
	if q.ofClient == nil {
		q.ofClient = map[string]*fair.Queue[*job]{}
	}
	if q.ofClient[j.client] == nil {
		q.ofClient[j.client] = new(fair.Queue[*job])
	}
	q.turns.Push(j.client, j.client)
	q.ofClient[j.client].Push(j.ref.Owner, j)
}

func (q *queue) pop() *job {
	client := q.turns.Pop()
	defer q.tidy(client)
	return q.ofClient[client].Pop()
}

func (q *queue) remove(j *job) {
	q.turns.Remove(j.client)
	q.ofClient[j.client].Remove(j)
	q.tidy(j.client)
}

func (q *queue) tidy(client string) {
	if q.ofClient[client].Len() == 0 {
		delete(q.ofClient, client)
	}
}

// tally counts by client, and forgets one that has nothing.
type tally map[string]int

func (t tally) add(client string, change int) {
	if t[client] += change; t[client] == 0 {
		delete(t, client)
	}
}
