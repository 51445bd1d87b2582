// Package queue keeps one program's jobs, keys, inputs and results in NATS JetStream, for any
// number of gateways and workers. It trusts nothing that it reads there. docs/operate/cluster.md describes
// what is stored.
package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/jobs"
)

// Settings are a gateway's, which writes them into the streams for the workers.
type Settings struct {
	// Replicas is how many NATS servers keep each stream. With 0 it is 3 in a cluster, or else 1.
	Replicas int
	// Jobs bounds the jobs that have been accepted and have not ended, and StoredJobs those that are not yet forgotten. Past
	// either bound, a third as many again are taken from clients that have few.
	Jobs, StoredJobs int
	// Batch is how many samples a job costs of a quota.
	Batch int
	// ProgramKeyBytes is the size of the keys that the program needs, and KeySize that of the largest file that is taken.
	ProgramKeyBytes, KeySize int64
	// Lease is how long a silent worker keeps a job.
	Lease time.Duration
	// JobTimeout bounds the time from a job's acceptance to its end, and JobRetention follows it.
	JobTimeout, JobRetention time.Duration
	// KeyRetention is how long after the start of their upload keys serve new jobs.
	KeyRetention time.Duration
	// KeyStore bounds the bytes of all keys, and NATS reserves them. If it is 0, the gateways alone keep to DefaultKeyStore: NATS
	// might not have so much to reserve, and would drop what it already holds beyond that.
	KeyStore, DefaultKeyStore int64
	// KeyPieces bounds their number, since each costs a look-up whenever keys make way.
	KeyPieces int
}

// KeyLimit returns the bound on all keys.
func (s Settings) KeyLimit() int64 { return cmp.Or(s.KeyStore, s.DefaultKeyStore) }

// Queue is one program's streams. It is safe for concurrent use.
type Queue struct {
	conn     *nats.Conn
	js       jetstream.JetStream
	log      *slog.Logger
	program  string
	settings Settings
	// patience is how long a call keeps trying while NATS does not answer.
	patience time.Duration

	work, index jetstream.Stream
	records     jetstream.KeyValue
	keys, data  *store
	sweeper     *sweeper

	// A worker finds each lane's consumer when it first needs it.
	consumers [lanes + 1]atomic.Pointer[jetstream.Consumer]
	lastLane  atomic.Int32

	// The rest is a gateway's.
	stored, usage, holds jetstream.Stream
	readers              readers
	// admitting has a client's jobs admitted one by one, so that each sees those before. Clients may share an element.
	admitting [64]turns
	evicting  turns
	// soundOn, unless nil, is the connection on which the streams were last found.
	soundOn atomic.Pointer[uint64]
}

type turns = func(ctx context.Context, client string, work func() error) error

// name returns that of one of the program's streams or buckets.
func (q *Queue) name(what string) string { return fmt.Sprintf("hecc_%.16s_%s", q.program, what) }

func (q *Queue) subject(what, rest string) string {
	return fmt.Sprintf("hecc.%.16s.%s.%s", q.program, what, rest)
}

func (q *Queue) recordSubject(key string) string { return "$KV." + q.name("records") + "." + key }

func newQueue(conn *nats.Conn, program string, log *slog.Logger) (*Queue, error) {
	if !hashPattern.MatchString(program) {
		return nil, fmt.Errorf("%.80q is not the hash of a program", program)
	}
	js, err := jetstream.New(conn)
	return &Queue{conn: conn, js: js, log: log, program: program, patience: time.Minute}, err
}

// Create makes a program's streams, or brings them to the settings. It is for gateways.
func Create(ctx context.Context, conn *nats.Conn, program string, s Settings, log *slog.Logger) (*Queue, error) {
	q, err := newQueue(conn, program, log)
	if err != nil {
		return nil, err
	}
	if s.Replicas == 0 {
		if s.Replicas = 1; conn.ConnectedClusterName() != "" {
			s.Replicas = 3
		}
	}
	q.settings, q.evicting = s, jobs.FairTurns()
	for i := range q.admitting {
		q.admitting[i] = jobs.FairTurns()
	}
	q.soundOn.Store(new(q.connection()))
	if err := q.define(ctx); err != nil {
		return nil, err
	}
	err = q.persist(ctx, func(ctx context.Context) error {
		var errs [3]error
		q.stored, errs[0] = q.js.Stream(ctx, q.name("stored"))
		q.usage, errs[1] = q.js.Stream(ctx, q.name("usage"))
		q.holds, errs[2] = q.js.Stream(ctx, q.name("holds"))
		return errors.Join(errors.Join(errs[:]...), q.bind(ctx))
	})
	if err = cmp.Or(err, q.listen()); err != nil {
		return nil, fmt.Errorf("opening the streams: %w", err)
	}
	// This outlasts an election. After it a client is told to ask again.
	q.patience, q.sweeper = 15*time.Second, newSweeper()
	return q, nil
}

func (q *Queue) define(ctx context.Context) error {
	// A step would wait in vain for an earlier one that NATS has lost again.
	for {
		bound := onConnection(ctx, q.connection())
		var err error
		for _, step := range q.definitions() {
			if err = q.persist(bound, step); err != nil {
				break
			}
		}
		if err == nil {
			return nil
		} else if !q.hasReconnected(bound) {
			return hint.Add(fmt.Errorf("creating the streams: %w", err), "NATS needs JetStream, as many servers as --replicas, and room for --key-store")
		}
	}
}

func (q *Queue) definitions() []func(context.Context) error {
	s := q.settings
	// All that a job needs outlives its deadline, by a margin for clocks that differ.
	life := s.JobTimeout + s.JobTimeout/10
	stream := func(config jetstream.StreamConfig) func(context.Context) error {
		config.Replicas, config.Discard = s.Replicas, jetstream.DiscardNew
		return func(ctx context.Context) error {
			_, err := q.js.CreateOrUpdateStream(ctx, config)
			return err
		}
	}
	bucket := func(what string, age time.Duration, size int64) func(context.Context) error {
		return func(ctx context.Context) error {
			_, err := q.js.CreateOrUpdateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: q.name(what), TTL: age, MaxBytes: size, Replicas: s.Replicas})
			return err
		}
	}
	consumer := func(lane int) func(context.Context) error {
		return func(ctx context.Context) error {
			// A job's record counts its tries. MaxDeliver would also count deliveries that were handed
			// back, and would end a job with nothing but an advisory that nobody may hear.
			_, err := q.js.CreateOrUpdateConsumer(ctx, q.name("jobs"), jetstream.ConsumerConfig{
				Durable: consumerName(lane), FilterSubject: q.laneSubject("*", "*", lane),
				AckPolicy: jetstream.AckExplicitPolicy, AckWait: s.Lease, MaxDeliver: -1, MaxAckPending: -1, MaxWaiting: 1 << 14,
			})
			return err
		}
	}
	steps := []func(context.Context) error{
		bucket("keys", life+s.KeyRetention, s.KeyStore),
		bucket("data", life+s.JobRetention, 0),
		// This is a key-value bucket without direct reads, which a replica could answer from the past.
		stream(jetstream.StreamConfig{
			Name: "KV_" + q.name("records"), Subjects: []string{q.recordSubject(">")},
			MaxMsgsPerSubject: 1, MaxAge: life + max(s.JobRetention, s.KeyRetention), AllowRollup: true, DenyDelete: true,
			RePublish: &jetstream.RePublish{Source: q.recordSubject(jobPrefix + ">"), Destination: q.subject("changed", ">"), HeadersOnly: true},
		}),
		stream(jetstream.StreamConfig{Name: q.name("stored"), Subjects: []string{q.subject("stored", "*")}, MaxAge: life + s.JobRetention}),
		stream(jetstream.StreamConfig{Name: q.name("holds"), Subjects: []string{q.subject("holds", "*")}, MaxAge: 2 * longestHold}),
		// A quota may be for all time, so this cannot be among the records, which expire.
		stream(jetstream.StreamConfig{Name: q.name("usage"), Subjects: []string{q.subject("usage", "*")}, MaxMsgsPerSubject: 1}),
		stream(jetstream.StreamConfig{
			Name: q.name("jobs"), Subjects: []string{q.subject("jobs", ">")},
			Retention: jetstream.WorkQueuePolicy, MaxMsgs: int64(withReserve(s.Jobs)), MaxAge: life,
		}),
		// No two consumers may overlap, and an older gateway has left this one without a filter.
		consumer(plainLane),
	}
	for lane := range lanes {
		steps = append(steps, consumer(lane))
	}
	return steps
}

// Open waits until a gateway has made a program's streams. It is for workers, which must Pull until ctx ends.
func Open(ctx context.Context, conn *nats.Conn, program string, log *slog.Logger) (*Queue, error) {
	q, err := newQueue(conn, program, log)
	if err != nil {
		return nil, err
	}
	for tries := 0; ; tries++ {
		if err = q.bind(ctx); err == nil {
			q.sweeper = newSweeper()
			go q.announce(ctx)
			return q, nil
		}
		if tries%120 == 0 {
			log.Info("waiting for a gateway to make the streams", "program", program, "because", err)
		}
		if !Pause(ctx, time.Second/4) {
			return nil, ctx.Err()
		}
	}
}

func (q *Queue) bind(ctx context.Context) error {
	if err := q.Check(ctx); err != nil {
		return err
	}
	var errs [5]error
	q.work, errs[0] = q.js.Stream(ctx, q.name("jobs"))
	q.index, errs[1] = q.js.Stream(ctx, "KV_"+q.name("records"))
	q.records, errs[2] = q.js.KeyValue(ctx, q.name("records"))
	q.keys, errs[3] = q.openStore(ctx, "keys")
	q.data, errs[4] = q.openStore(ctx, "data")
	return errors.Join(errs[:]...)
}

// Close gives a few seconds to the deletions that still wait. The connection stays open.
func (q *Queue) Close() { q.sweeper.stop() }
