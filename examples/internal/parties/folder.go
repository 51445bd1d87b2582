package parties

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/hecc/hecc/runtime/samples"
	"github.com/hecc/hecc/testmodels"
)

const vocabularyFile = "vocabulary.txt"

// Vocabulary reads a folder's tokens, one to a line.
func Vocabulary(folder string) ([]string, error) {
	text, err := os.ReadFile(filepath.Join(folder, vocabularyFile))
	var tokens []string
	for line := range strings.Lines(string(text)) {
		tokens = append(tokens, strings.TrimRight(line, "\r\n"))
	}
	return tokens, err
}

// Save writes a folder that Start and Vocabulary can read. Each input is a row of whole numbers.
func Save(folder string, model *testmodels.Model, tokens, inputs []string, calibration [][][]float64) error {
	var tensors []samples.Tensor
	for i, name := range inputs {
		tensors = append(tensors, samples.Tensor{Name: name, Shape: []int{len(calibration[0][i])}, Batched: true, Integer: true})
	}
	_, err := model.Save(folder)
	return errors.Join(err, samples.Write(filepath.Join(folder, "calibration.npz"), tensors, calibration),
		os.WriteFile(filepath.Join(folder, vocabularyFile), []byte(strings.Join(tokens, "\n")+"\n"), 0o644))
}
