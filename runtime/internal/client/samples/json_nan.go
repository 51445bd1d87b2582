package samples

import (
	"bytes"

	"golang.org/x/text/transform"
)

// nanQuoter puts quotes around the bare NaN that Python writes, which encoding/json would refuse.
type nanQuoter struct{ inString, escaped bool }

func (q *nanQuoter) Reset() { *q = nanQuoter{} }

func (q *nanQuoter) Transform(dst, src []byte, atEOF bool) (written, read int, _ error) {
	const bare, quoted = "NaN", `"NaN"`
	for read < len(src) {
		c := src[read]
		switch {
		case len(dst)-written < len(quoted):
			return written, read, transform.ErrShortDst
		case q.escaped:
			q.escaped = false
		case c == '"':
			q.inString = !q.inString
		case q.inString:
			q.escaped = c == '\\'
		case c != bare[0]:
		case bytes.HasPrefix(src[read:], []byte(bare)):
			written, read = written+copy(dst[written:], quoted), read+len(bare)
			continue
		case !atEOF && len(src)-read < len(bare):
			return written, read, transform.ErrShortSrc
		}
		dst[written] = c
		written, read = written+1, read+1
	}
	return written, read, nil
}
