package samples

import (
	"bytes"
	"encoding/binary"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// decodeText returns a file's text as UTF-8 with plain newlines, or false if it is not text.
func decodeText(b []byte) (string, bool) {
	text, ok := decodeUnicode(b)
	// Old tools end a file with control-Z, and joined files have byte-order marks inside.
	text = strings.TrimRight(text, "\x1a")
	text = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n", "\ufeff", "").Replace(text)
	return text, ok && !strings.Contains(text, "\x00")
}

func decodeUnicode(b []byte) (string, bool) {
	var order binary.ByteOrder = binary.LittleEndian
	if bytes.HasPrefix(b, []byte("\xfe\xff")) || bytes.HasPrefix(b, []byte{0}) {
		order = binary.BigEndian
	}
	// A file of numbers begins with a byte-order mark or with ASCII, whose zeros show the width.
	begins := func(first uint32) bool { return first == 0xfeff || first > 0 && first < utf8.RuneSelf }
	switch {
	case len(b) >= 4 && begins(order.Uint32(b)):
		runes := make([]rune, len(b)/4)
		for i := range runes {
			runes[i] = rune(order.Uint32(b[4*i:]))
		}
		return string(runes), len(b)%4 == 0
	case len(b) >= 2 && begins(uint32(order.Uint16(b))):
		units := make([]uint16, len(b)/2)
		for i := range units {
			units[i] = order.Uint16(b[2*i:])
		}
		return string(utf16.Decode(units)), len(b)%2 == 0
	case utf8.Valid(b):
		return string(b), true
	}
	// Only names can differ between 8-bit encodings, so Latin-1 reads the numbers of any of them.
	var text strings.Builder
	for _, c := range bytes.TrimPrefix(b, []byte("\ufeff")) {
		text.WriteRune(rune(c))
	}
	return text.String(), true
}
