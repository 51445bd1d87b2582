package results

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/common/cli"
)

// mostListed bounds the samples in a list, and the causes.
const mostListed = 8

type lost struct{ error }

// Lost returns the flag of a sample that was in range, and whose job gave no result.
func Lost(cause error) error { return lost{cause} }

func isLost(flag error) bool { return errors.As(flag, new(lost)) }

// flagged names the samples that have a flag, and then gives each cause once with its samples.
func flagged(flags []error) error {
	var all, causes []string
	samplesOf := map[string][]string{}
	for i, flag := range flags {
		if flag == nil {
			continue
		}
		cause, _, _ := strings.Cut(strings.TrimPrefix(flag.Error(), "out of range: "), "\n")
		if samplesOf[cause] == nil {
			causes = append(causes, cause)
		}
		number := strconv.Itoa(i + 1)
		all, samplesOf[cause] = append(all, number), append(samplesOf[cause], number)
	}
	if all == nil {
		return nil
	}
	lines := make([]string, len(causes))
	for i, cause := range causes {
		lines[i] = fmt.Sprintf("sample %s: %s", listSome(samplesOf[cause], ", "), cause)
	}
	err := fmt.Errorf("flagged %d of %s, with no answer: sample %s\n  %s", len(all), cli.Samples(len(flags)), listSome(all, ", "), listSome(lines, "\n  "))
	if slices.ContainsFunc(flags, func(flag error) bool { return flag != nil && !isLost(flag) }) {
		err = hint.Add(err, CalibrateHint)
	}
	if slices.ContainsFunc(flags, isLost) {
		err = hint.Add(err, "submit the samples of the lost jobs again")
	}
	return cli.Flagged(err.Error())
}

func listSome(items []string, separator string) string {
	if len(items) > mostListed {
		return strings.Join(items[:mostListed], separator) + separator + "..."
	}
	return strings.Join(items, separator)
}
