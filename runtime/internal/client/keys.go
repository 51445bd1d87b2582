package client

import (
	"context"
	"io"
	goruntime "runtime"

	"github.com/hecc/hecc/runtime/internal/common/program"
	"github.com/hecc/hecc/runtime/internal/common/wire"
	"github.com/hecc/hecc/runtime/internal/evaluator/engine"
)

// keygenMemory bounds the keys that WriteKeys holds at once, unless two of them take more.
const keygenMemory = 768 << 20

// WriteKeys generates the evaluation keys on all cores and streams them to w. They are public, and
// serve every program with the same parameters that needs no others.
func WriteKeys(ctx context.Context, p *program.Program, w io.Writer, sk *SecretKey) error {
	secret, err := expand(p, sk)
	if err != nil {
		return err
	}
	header := program.KeysHeader{Parameters: p.Params.Literal, Distribution: program.UniformTernary, Owner: sk.id}
	largest := int64(1)
	for _, key := range p.Keys {
		header.Entries = append(header.Entries, p.Params.EntryFor(key))
		largest = max(largest, p.Params.KeyBytes(key))
	}
	out := wire.NewWriter(w, wire.Keys)
	if err := header.Write(out); err != nil {
		return err
	}

	// Each key in the queue has a goroutine. One more than the cores keeps them busy during a write.
	window := int(min(int64(goruntime.GOMAXPROCS(0)+1), max(2, keygenMemory/largest)))
	var queue []chan []byte
	defer func() {
		for _, unfinished := range queue {
			<-unfinished
		}
	}()
	var spare []byte
	for i, key := range p.Keys {
		if err := ctx.Err(); err != nil {
			return err
		}
		for _, next := range p.Keys[i+len(queue) : min(i+window, len(p.Keys))] {
			buffer, done := spare, make(chan []byte, 1)
			go func() { done <- engine.AppendKey(buffer, p.Params.Engine, secret, next.ID()) }()
			queue, spare = append(queue, done), nil
		}
		content := <-queue[0]
		queue, spare = queue[1:], content[:0]
		if err := program.WriteKeyRecord(out, sk.id, key, content); err != nil {
			return err
		}
	}
	return out.Close()
}
