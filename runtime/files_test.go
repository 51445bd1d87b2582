package runtime

import (
	"bytes"
	"crypto/sha256"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/hecc/hecc/runtime/internal/common/program"
	"github.com/hecc/hecc/runtime/internal/common/wire"
)

var update = flag.Bool("update", false, "write the fixtures of the current format version again")

func fixturePath(name string) string { return filepath.Join("testdata", name+".bin") }

func fixture(t testing.TB, name string) []byte {
	t.Helper()
	file, err := os.ReadFile(fixturePath(name))
	must(t, err)
	return file
}

func hashOf(file []byte) string { return fmt.Sprintf("%x", sha256.Sum256(file)) }

// TestFixtures fails if a change strands the files that users already have.
func TestFixtures(t *testing.T) {
	if *update {
		s := tiny(t).start(t)
		request := s.request(t, tinySample)
		for name, file := range map[string][]byte{
			"v1/secret": secretFile(t, s.secret), "v1/keys": s.keysFile,
			"v1/requests":  messageFile(t, s.Program, nil, request),
			"v1/responses": messageFile(t, s.Program, nil, s.respond(t, request)),
			"v2/weights":   s.weightsFile, "v2/terms": weightsFile(t, s.withTerms(1).constants),
			"v2/detours": weightsFile(t, withDetours(s.constants)),
		} {
			must(t, os.MkdirAll(filepath.Dir(fixturePath(name)), 0o755))
			must(t, os.WriteFile(fixturePath(name), file, 0o644))
		}
	}
	s := tiny(t).start(t)
	if !bytes.Equal(s.weightsFile, fixture(t, "v2/weights")) || !bytes.Equal(weightsFile(t, s.withTerms(1).constants), fixture(t, "v2/terms")) {
		t.Error("the same constants give other bytes")
	}
	var err error
	s.secret, err = s.ReadSecretKey(bytes.NewReader(fixture(t, "v1/secret")))
	must(t, err)
	s.keys, err = s.ReadKeys(t.Context(), bytes.NewReader(fixture(t, "v1/keys")))
	must(t, err)
	s.weights, err = s.ReadWeights(t.Context(), bytes.NewReader(fixture(t, "v2/weights")), hashOf(fixture(t, "v2/weights")))
	must(t, err)
	requests, err := readMessages(s.Program, fixture(t, "v1/requests"))
	must(t, err)
	responses, err := readMessages(s.Program, fixture(t, "v1/responses"))
	must(t, err)
	if len(requests) != 2 || len(responses) != 2 || requests[0] != nil || responses[0] != nil {
		t.Fatalf("read %v and %v, want a refusal and a sample in each", requests, responses)
	}
	for _, response := range []*Message{responses[1], s.respond(t, requests[1]), s.respond(t, s.request(t, tinySample))} {
		s.wantAnswer(t, response, tinySample, tinyTolerance)
	}
}

// withDetours has each map make its rotation by 3 out of two others.
func withDetours(constants []Constant) []Constant {
	constants = slices.Clone(constants)
	for i, constant := range constants {
		if m, ok := constant.(*LinearMap); ok {
			changed := *m
			changed.KeyLevel, changed.Detours, constants[i] = m.Level, []Detour{{Step: 3, Hops: []int{1, 2}}}, &changed
		}
	}
	return constants
}

func TestStoredDetoursStillOpen(t *testing.T) {
	s := tiny(t).start(t)
	constants, file := withDetours(s.constants), fixture(t, "v2/detours")
	if !bytes.Equal(weightsFile(t, constants), file) {
		t.Error("the same detours give other bytes")
	}
	var err error
	s.weights, err = s.ReadWeights(t.Context(), bytes.NewReader(file), hashOf(file))
	must(t, err)
	s.wantAnswer(t, s.respond(t, s.request(t, tinySample)), tinySample, tinyTolerance)

	constants[0].(*LinearMap).Detours[0].Hops = []int{1, 1}
	_, err = s.NewWeights(t.Context(), constants)
	wantError(t, err, "does not lead to step 3")
}

// format is a fixture, and a function that reads such a file whole.
type format struct {
	name, holds string
	kind        wire.Kind
	read        func(file []byte) error
}

func formats(t testing.TB) []format {
	m := tiny(t)
	// A few bytes of weights can expand to as much as the budget allows.
	m.spec.Memory.Budget = 1 << 24
	p, ctx := m.program(t), t.Context()
	weights := func(file []byte) error {
		_, err := p.ReadWeights(ctx, bytes.NewReader(file), hashOf(file))
		return err
	}
	ciphertexts := func(file []byte) error {
		_, err := readMessages(p, file)
		return err
	}
	return []format{
		{"v1/secret", "a secret key", wire.Secret, func(file []byte) error {
			_, err := p.ReadSecretKey(bytes.NewReader(file))
			return err
		}},
		{"v1/keys", "evaluation keys", wire.Keys, func(file []byte) error {
			_, err := p.ReadKeys(ctx, bytes.NewReader(file))
			return err
		}},
		{"v1/weights", "weights", wire.Weights, weights},
		{"v2/weights", "weights", wire.Weights, weights},
		{"v2/terms", "weights", wire.Weights, weights},
		{"v2/detours", "weights", wire.Weights, weights},
		{"v1/requests", "ciphertexts", wire.Ciphertexts, ciphertexts},
		{"v1/responses", "ciphertexts", wire.Ciphertexts, ciphertexts},
	}
}

func TestDamagedAndSwappedFiles(t *testing.T) {
	all := formats(t)
	for _, f := range all {
		t.Run(f.name, func(t *testing.T) {
			file := fixture(t, f.name)
			must(t, f.read(file))
			wantError(t, f.read(nil), "empty")
			wantError(t, f.read(append(slices.Clone(file), 0)), "corrupt")
			for at := range file {
				if at > 300 && at < len(file)-40 && at%61 != 0 {
					continue
				}
				damaged := slices.Clone(file)
				damaged[at] ^= 1 << (at % 8)
				wantError(t, f.read(damaged), "corrupt")
				if at > 0 {
					wantError(t, f.read(file[:at]), "truncated")
				}
			}
			for _, other := range all {
				if other.kind != f.kind {
					wantError(t, f.read(fixture(t, other.name)), "holds "+other.holds+", not "+f.holds)
				}
			}
		})
	}
}

// unframe returns the content of a file's records. It follows docs/internals/formats.md, not package wire.
func unframe(file []byte) [][]byte {
	var records [][]byte
	var record []byte
	for rest := file[16:]; rest[3] != 3; {
		size := int(rest[0]) | int(rest[1])<<8 | int(rest[2])<<16
		if record = append(record, rest[8:8+size]...); rest[3] == 2 {
			records, record = append(records, record), nil
		}
		rest = rest[size+12:]
	}
	return records
}

// frame gives any records valid checksums.
func frame(t testing.TB, kind wire.Kind, records ...[]byte) []byte {
	var file bytes.Buffer
	w := wire.NewWriter(&file, kind)
	for _, record := range records {
		w.Bytes(record)
		must(t, w.EndRecord())
	}
	must(t, w.Close())
	return file.Bytes()
}

// frame keeps the fixture's version.
func (f format) frame(t testing.TB, records ...[]byte) []byte {
	return slices.Concat(fixture(t, f.name)[:wire.PreambleSize], frame(t, f.kind, records...)[wire.PreambleSize:])
}

func TestMalformedContentWithValidChecksums(t *testing.T) {
	for _, f := range formats(t) {
		records := unframe(fixture(t, f.name))
		last := len(records) - 1
		withLast := func(record []byte) error {
			return f.read(f.frame(t, append(slices.Clone(records[:last]), record)...))
		}
		must(t, withLast(records[last]))
		wantError(t, withLast(records[last][:len(records[last])-1]), "corrupt")
		wantError(t, withLast(append(slices.Clone(records[last]), 0)), "corrupt")
		if f.kind == wire.Keys || f.kind == wire.Ciphertexts {
			overlarge := slices.Clone(records[last])
			copy(overlarge[len(overlarge)-3:], "\xff\xff\xff")
			wantError(t, withLast(overlarge), "corrupt")
		}
	}
}

// FuzzFiles puts arbitrary bytes into one record of each fixture, behind valid checksums.
func FuzzFiles(f *testing.F) {
	all := formats(f)
	var fixtures [][][]byte
	for i, format := range all {
		fixtures = append(fixtures, unframe(fixture(f, format.name)))
		for r, record := range fixtures[i] {
			f.Add(uint8(i), uint8(r), record[:min(len(record), 300)], true)
		}
	}
	f.Fuzz(func(t *testing.T, which, where uint8, patch []byte, keepRest bool) {
		format, records := all[int(which)%len(all)], slices.Clone(fixtures[int(which)%len(all)])
		record := &records[int(where)%len(records)]
		original := *record
		if *record = patch; keepRest {
			*record = slices.Concat(patch, original[min(len(patch), len(original)):])
		}
		file := format.frame(t, records...)
		err := format.read(file)
		if err != nil && bytes.Equal(*record, original) {
			t.Fatalf("refused an intact file: %v", err)
		}
		if format.read(file[:len(file)-1]) == nil {
			t.Fatal("accepted a truncated file")
		}
	})
}

func TestKeysOutliveRetrainingAndMayBeTooMany(t *testing.T) {
	s := network(t).start(t)
	if bytes.Contains(s.keysFile, []byte(s.Spec().ID)) {
		t.Error("the key file names the program")
	}
	generous := network(t)
	generous.spec.ID = "feed"
	generous.spec.Parameters.Scale *= 1.01
	generous.spec.Keys = []Key{{Rotation, 5, 2}, {Rotation, 4, 4}, {Relinearization, 0, 4}, {Rotation, 2, 4}, {Rotation, 1, 4}}
	var file bytes.Buffer
	must(t, generous.program(t).WriteKeys(t.Context(), &file, s.secret))

	// A later version may add parameters to the header, and kinds of key.
	records := unframe(file.Bytes())
	records[0][len(records[0])-5*20] = 77
	records[0] = append(records[0], "more parameters"...)
	for _, file := range [][]byte{file.Bytes(), frame(t, wire.Keys, records...)} {
		var err error
		s.keys, err = s.ReadKeys(t.Context(), bytes.NewReader(file))
		must(t, err)
		if slices.Contains(s.loadedKeys(), Key{Rotation, 5, 2}) {
			t.Error("loaded a key that the program does not need")
		}
		s.wantAnswer(t, s.respond(t, s.request(t, networkSample(9))), networkSample(9), 1e-3)
	}

	_, err := generous.program(t).ReadKeys(t.Context(), bytes.NewReader(s.keysFile))
	wantError(t, err, "lack the key for rotating by 5 at level 2")
	_, err = s.ReadKeys(t.Context(), bytes.NewReader(fixture(t, "v1/keys")))
	wantError(t, err, "other parameters (log N 11 with 3 primes)")
}

func TestEachKeyReadsOnItsOwn(t *testing.T) {
	s := network(t).start(t)
	in, header, err := s.inner.ReadKeysHeader(bytes.NewReader(s.keysFile))
	must(t, err)
	offset := in.Offset()
	for _, entry := range header.Entries {
		end := offset + wire.RecordSize(entry.Size)
		alone := make([]byte, end)
		copy(alone[offset:], s.keysFile[offset:])
		read := func(owner program.SecretID) error {
			_, err := s.params.inner.ReadKeyRecord(wire.NewReaderAt(bytes.NewReader(alone), wire.Keys, offset), owner, entry)
			return err
		}
		must(t, read(header.Owner))
		wantError(t, read(program.SecretID{}), "does not match the header")
		alone[end-100]++
		wantError(t, read(header.Owner), "checksum")
		offset = end
	}
}

func TestCiphertextHeaders(t *testing.T) {
	s, stranger := tiny(t).start(t), tiny(t).start(t)
	request := s.request(t, tinySample)
	open := func(messages ...*Message) *MessageReader {
		r, err := s.NewMessageReader(bytes.NewReader(messageFile(t, s.Program, messages...)))
		must(t, err)
		return r
	}
	for _, r := range []*MessageReader{open(nil, request), open(nil), open()} {
		must(t, r.CheckRequests())
		must(t, r.CheckKeys(bytes.NewReader(s.keysFile[:300])))
	}
	wantError(t, open(nil, s.respond(t, request)).CheckRequests(), "already evaluated")
	wantError(t, open(nil, request).CheckKeys(bytes.NewReader(stranger.keysFile[:300])), "come from secret key")
	_, err := readMessages(network(t).program(t), fixture(t, "v1/requests"))
	wantError(t, err, "another program (f1c7, and this is 0123abcd)")

	w := s.NewMessageWriter(io.Discard)
	must(t, w.Write(request))
	wantError(t, w.Write(stranger.request(t, tinySample)), "under one secret key")
	wantError(t, w.Write(s.respond(t, request)), "only requests or only responses")

	size, seeded := int64(len(messageFile(t, s.Program, request))), s.params.CiphertextBytes(1, true)
	if size > seeded+200 || size > s.params.CiphertextBytes(1, false)*6/10 {
		t.Errorf("a request takes %d bytes, and its seeded ciphertext %d", size, seeded)
	}
}

func TestOtherWeightsAreRefused(t *testing.T) {
	_, err := tiny(t).program(t).ReadWeights(t.Context(), bytes.NewReader(network(t).start(t).weightsFile), hashOf(fixture(t, "v2/weights")))
	wantError(t, err, "not the weights that this program was compiled with")
}
