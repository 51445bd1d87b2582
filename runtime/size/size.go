// Package size reads the sizes that flags take, in hecc's commands and in generated ones.
//
// Deprecated: Only hecc itself needs this.
package size

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
)

var pattern = regexp.MustCompile(`^(?i)(\+?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?) *(?:([kmgt])(i?))?(b?)$`)

// Parse reads 4GiB, 4Gi and 4G as powers of 1024, and 4GB as a power of 1000.
func Parse(text string) (int64, error) {
	match := pattern.FindStringSubmatch(text)
	if match == nil {
		return 0, errors.New("write a size such as 4GiB or 500MB")
	}
	bytes, _ := strconv.ParseFloat(match[1], 64)
	if prefix := strings.ToLower(match[2]); prefix != "" {
		base := 1024.0
		if match[3] == "" && match[4] != "" {
			base = 1000
		}
		bytes *= math.Pow(base, float64(1+strings.Index("kmgt", prefix)))
	}
	if bytes < 1 || bytes > 1<<60 {
		return 0, errors.New("no machine has that much or that little")
	}
	return int64(bytes), nil
}
