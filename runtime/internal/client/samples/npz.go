package samples

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/hecc/hecc/runtime/hint"
)

func (r *reading) readNPZ(file *os.File) ([]column, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, hint.Add(errors.New("a .npz archive cannot be read from a pipe"), "save it to a file first")
	}
	archive, err := zip.NewReader(file, info.Size())
	// Members are named after tensors, which may look like paths. None is ever used as one.
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, errors.New("the archive is damaged or cut short")
	}
	var names []string
	var members []*zip.File
	for _, member := range archive.File {
		if name, ok := strings.CutSuffix(member.Name, ".npy"); ok {
			names, members = append(names, name), append(members, member)
		}
	}
	if len(members) == 0 {
		return nil, hint.Add(errors.New("the archive holds no NumPy array"), "save a spreadsheet as CSV, and arrays with numpy.savez")
	}
	return r.readByName(names, func(i int, t *field) (column, error) {
		member, err := members[i].Open()
		if err != nil {
			return column{}, err
		}
		defer func() { _ = member.Close() }()
		c, err := readNPY(member, t, r.limit)
		if errors.Is(err, zip.ErrChecksum) {
			err = errors.New("the data is damaged: its checksum is wrong")
		}
		return c, err
	})
}

// readByName reads each wanted tensor from its place in names. A lone array may have any name.
func (r *reading) readByName(names []string, readArray func(place int, t *field) (column, error)) (_ []column, err error) {
	fields := r.fields()
	columns := make([]column, len(fields))
	for i, t := range fields {
		place := slices.Index(names, t.Name)
		switch {
		case t.isID:
			if place, err = findID(t, names); err != nil {
				return nil, err
			}
		case len(names) == 1 && len(r.want) == 1:
			place = 0
		case place < 0:
			return nil, hint.Add(fmt.Errorf("no array is named %q; the file has %s", t.Name, quotedList(names)),
				"name the arrays as the model does: %s", quotedNames(r.want))
		case slices.Contains(names[place+1:], t.Name):
			return nil, fmt.Errorf("two arrays are named %q", t.Name)
		}
		if columns[i], err = readArray(place, t); err != nil {
			return nil, fmt.Errorf("array %s: %w", quote(names[place]), err)
		}
	}
	return columns, nil
}

func writeNPZ(w io.Writer, r Results) error {
	archive := zip.NewWriter(w)
	// A fixed date makes equal results equal files.
	date := time.Date(1980, time.January, 1, 0, 0, 0, 0, time.UTC)
	add := func(t Tensor, index int, rows [][][]float64) error {
		member, err := archive.CreateHeader(&zip.FileHeader{Name: t.Name + ".npy", Method: zip.Store, Modified: date})
		if err != nil {
			return err
		}
		return writeNPY(member, t, index, rows)
	}
	if r.IDs.Column != "" {
		ids, rows := r.IDs.asTensor()
		if err := add(ids, 0, rows); err != nil {
			return err
		}
	}
	for i, t := range r.Tensors {
		if err := add(t, i, r.Rows); err != nil {
			return err
		}
	}
	return archive.Close()
}
