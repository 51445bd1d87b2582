package results

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/common/cli"
)

// mostListed bounds the samples in a list, and the causes.
const mostListed = 8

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
	return cli.Flagged(hint.Add(fmt.Errorf("flagged %d of %s, with no answer: sample %s\n  %s",
		len(all), cli.Samples(len(flags)), listSome(all, ", "), listSome(lines, "\n  ")), CalibrateHint).Error())
}

func listSome(items []string, separator string) string {
	if len(items) > mostListed {
		return strings.Join(items[:mostListed], separator) + separator + "..."
	}
	return strings.Join(items, separator)
}
