// Package saved reads small files as editors save them. Enclaves link it, so it uses only the standard library.
package saved

import (
	"bytes"
	"encoding/binary"
	"slices"
	"unicode/utf16"
)

// Text returns UTF-8 without a byte order mark.
func Text(file []byte) []byte {
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		if len(file) >= 2 && len(file)%2 == 0 && order.Uint16(file) == 0xfeff {
			var units []uint16
			for pair := range slices.Chunk(file[2:], 2) {
				units = append(units, order.Uint16(pair))
			}
			return []byte(string(utf16.Decode(units)))
		}
	}
	return bytes.TrimPrefix(file, []byte("\ufeff"))
}
