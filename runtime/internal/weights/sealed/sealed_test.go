package sealed

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
)

var update = flag.Bool("update", false, "write the fixtures of the current format version again")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func content(n int) []byte {
	b := make([]byte, n)
	must(rand.NewChaCha8([32]byte{}).Read(b))
	return b
}

func encrypt(k *Key, plain []byte) []byte {
	var file bytes.Buffer
	w := NewWriter(&file, k)
	for piece := range slices.Chunk(plain, 50_000) {
		must(w.Write(piece))
	}
	must(0, w.Close())
	must(0, w.Close())
	return file.Bytes()
}

// readers are the two ways to decrypt.
var readers = map[string]func(file []byte, k *Key) (io.Reader, error){
	"stream": func(file []byte, k *Key) (io.Reader, error) {
		return NewReader(iotest.HalfReader(bytes.NewReader(file)), k)
	},
	"at": func(file []byte, k *Key) (io.Reader, error) {
		return NewReaderAt(bytes.NewReader(file), int64(len(file)), k)
	},
}

func readAll(r io.Reader, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	return io.ReadAll(r)
}

// decryptAsDocumented follows docs/operate/attestation.md, and shares no code with the readers.
func decryptAsDocumented(keyFile, file []byte) (plain []byte) {
	key := must(hkdf.Key(sha256.New, keyFile[16:48], file[:64], "hecc encrypted file v1", 32))
	aead := must(cipher.NewGCM(must(aes.NewCipher(key))))
	chunks := slices.Collect(slices.Chunk(file[64:], 65536+16))
	for i, chunk := range chunks {
		nonce := [12]byte{byte(i)}
		if i == len(chunks)-1 {
			nonce[8] = 1
		}
		plain = must(aead.Open(plain, nonce[:], chunk, nil))
	}
	return plain
}

func TestRoundTrip(t *testing.T) {
	k := NewKey()
	for _, n := range []int{0, 1, chunkSize - 1, chunkSize, chunkSize + 1, 2 * chunkSize, 3*chunkSize + 77} {
		plain := content(n)
		file := encrypt(k, plain)
		if int64(len(file)) != Size(int64(n)) || !bytes.HasPrefix(file, []byte(Magic)) || !bytes.Equal(decryptAsDocumented(k.Bytes(), file), plain) {
			t.Errorf("%d bytes are not stored as documented", n)
		}
		for name, open := range readers {
			if got, err := readAll(open(file, k)); err != nil || !bytes.Equal(got, plain) {
				t.Errorf("%s, %d bytes: got %d, %v", name, n, len(got), err)
			}
		}
	}
}

func TestConcurrentRandomReads(t *testing.T) {
	k, plain := NewKey(), content(4*chunkSize+5)
	file := encrypt(k, plain)
	r := must(NewReaderAt(bytes.NewReader(file), int64(len(file)), k))
	var all sync.WaitGroup
	for seed := range uint64(4) {
		all.Go(func() {
			random := rand.New(rand.NewPCG(seed, 0))
			for range 100 {
				at, b := random.IntN(len(plain)), make([]byte, 1+random.IntN(2*chunkSize))
				n, err := r.ReadAt(b, int64(at))
				if !bytes.Equal(b[:n], plain[at:min(len(plain), at+len(b))]) || (err != nil) != (n < len(b)) {
					t.Errorf("%d bytes at %d: got %d, %v", len(b), at, n, err)
				}
			}
		})
	}
	all.Wait()
}

func TestTampering(t *testing.T) {
	k, plain := NewKey(), content(3*chunkSize+100)
	file, twin := encrypt(k, plain), encrypt(k, plain)
	header, c, other := file[:headerSize], slices.Collect(slices.Chunk(file[headerSize:], storedSize)), twin[headerSize:]
	cases := map[string][]byte{
		"reordered":      slices.Concat(header, c[1], c[0], c[2], c[3]),
		"repeated":       slices.Concat(header, c[0], c[0], c[2], c[3]),
		"dropped":        slices.Concat(header, c[0], c[2], c[3]),
		"ended early":    slices.Concat(header, c[0], c[3]),
		"spliced":        slices.Concat(header, other[:storedSize], c[1], c[2], c[3]),
		"another header": slices.Concat(header, other),
		"extended":       slices.Concat(file, []byte{0}),
		"doubled":        slices.Concat(file, file),
	}
	for _, at := range []int{headerSize - 1, headerSize, headerSize + tagSize, headerSize + storedSize, headerSize + 3*storedSize, len(file) - 1} {
		cases[fmt.Sprint("cut at ", at)] = file[:at]
		cases[fmt.Sprint("changed at ", at)] = slices.Concat(file[:at], []byte{file[at] ^ 1}, file[at+1:])
	}
	for name, changed := range cases {
		for way, open := range readers {
			if got, err := readAll(open(changed, k)); !errors.Is(err, ErrTampered) || !bytes.HasPrefix(plain, got) {
				t.Errorf("%s, %s: got %d bytes, %v", name, way, len(got), err)
			}
		}
	}
}

func TestOtherFilesAndKeys(t *testing.T) {
	k := NewKey()
	file := encrypt(k, nil)
	newer := []byte(Magic + "\x02\x00\x00\x00")
	newer = binary.LittleEndian.AppendUint32(newer, crc32.Checksum(newer, crc32.MakeTable(crc32.Castagnoli)))
	for want, other := range map[string][]byte{
		"is empty": nil, "holds a weights key": k.Bytes(), "holds weights, not": []byte("HECCWGHT"), "does not hold": []byte("GIF89a"), "truncated": file[:10],
		"Git LFS": []byte("version https://"), "format version 2": newer, "preamble is damaged": slices.Concat(newer[:12], file[12:]),
	} {
		if _, err := NewReader(bytes.NewReader(other), k); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := NewReader(bytes.NewReader(file), NewKey()); !errors.Is(err, ErrWrongKey) {
		t.Errorf("another key gives %v", err)
	}
}

func TestFailuresOfTheMediumAreNotTampering(t *testing.T) {
	k, failure := NewKey(), errors.New("disk failure")
	broken := io.MultiReader(bytes.NewReader(encrypt(k, content(1000))[:500]), iotest.ErrReader(failure))
	if _, err := readAll(NewReader(broken, k)); !errors.Is(err, failure) || errors.Is(err, ErrTampered) {
		t.Errorf("reading gives %v", err)
	}
	r, w := io.Pipe()
	r.CloseWithError(failure)
	if err := NewWriter(w, k).Close(); !errors.Is(err, failure) {
		t.Errorf("writing gives %v", err)
	}
}

func TestKeyFile(t *testing.T) {
	k, path := NewKey(), filepath.Join(t.TempDir(), "key")
	must(0, k.Save(path, false))
	if err := NewKey().Save(path, false); !errors.Is(err, fs.ErrExist) || !bytes.Equal(must(LoadKey(path)).Bytes(), k.Bytes()) {
		t.Errorf("saving over a key gives %v", err)
	}
	if mode := must(os.Stat(path)).Mode().Perm(); mode != 0o600 && runtime.GOOS != "windows" {
		t.Errorf("the mode is %v", mode)
	}
	for at := range KeyFileSize {
		changed := k.Bytes()
		changed[at]++
		for _, file := range [][]byte{changed, k.Bytes()[:at], append(k.Bytes(), make([]byte, at+1)...)} {
			if _, err := ParseKey(file); err == nil {
				t.Errorf("%x parses", file)
			}
		}
	}
	if got := fmt.Sprintf("%x %#v", k, *k); got != fmt.Sprintf("Key(%[1]x) Key(%[1]x)", k.Bytes()[48:54]) {
		t.Errorf("it prints as %s", got)
	}
}

func TestVersion1FilesStillOpen(t *testing.T) {
	const text = "weights of a small model"
	keyPath, path := filepath.Join("testdata", "v1", "weights.key"), filepath.Join("testdata", "v1", "weights.encrypted")
	if *update {
		k := NewKey()
		must(0, errors.Join(k.Save(keyPath, true), os.WriteFile(path, encrypt(k, []byte(text)), 0o644)))
	}
	if got, err := readAll(NewReader(bytes.NewReader(must(os.ReadFile(path))), must(LoadKey(keyPath)))); string(got) != text {
		t.Errorf("got %q, %v", got, err)
	}
}

func BenchmarkEncrypt(b *testing.B) {
	k, plain := NewKey(), content(64<<20)
	b.SetBytes(int64(len(plain)))
	for b.Loop() {
		w := NewWriter(io.Discard, k)
		must(w.Write(plain))
		must(0, w.Close())
	}
}

func BenchmarkDecrypt(b *testing.B) {
	k, plain := NewKey(), content(64<<20)
	file := encrypt(k, plain)
	b.SetBytes(int64(len(plain)))
	for b.Loop() {
		must(io.Copy(io.Discard, must(NewReader(bytes.NewReader(file), k))))
	}
}
