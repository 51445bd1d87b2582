package samples

import (
	"fmt"
	"testing"
)

var (
	remembered = []Tensor{{Name: "X", Shape: []int{3}, Batched: true, Columns: []string{"age", "body mass", "größe"}}}
	// perColumn is what skl2onnx makes of a DataFrame.
	perColumn = []Tensor{{Name: "age", Shape: []int{1}}, {Name: "body_mass", Shape: []int{1}}, {Name: "size__cm_", Shape: []int{1}}}
)

func TestColumnsAreMatchedByName(t *testing.T) {
	for name, content := range map[string]string{
		"same.csv":       "age,body mass,größe\n1,2.5,3\n4,5,6\n",
		"reversed.csv":   "größe,body mass,age\n3,2.5,1\n6,5,4\n",
		"respelled.tsv":  "GRÖSSE \tAge\tBody_Mass\n3\t1\t2.5\n6\t4\t5\n",
		"extra.csv":      "id,größe,label,body mass,age\n#1,3,caf\xe9,2.5,1\n#2,6,age,5,4\n",
		"titled.csv":     "\xdcbersicht\nage,2024\n\nperson,body,body\nage,größe,body mass\n1,3,2.5\nage,größe,body mass\n4,6,5\n",
		"decomposed.csv": "gro\u0308ße,age,body mass\n3,1,2.5\n6,4,5\n",
		"numpy.csv":      "# größe,age,body mass\n3,1,2.5\n6,4,5\n",
		"indexed.csv":    "X[2],X[0],X[1]\n3,1,2.5\n6,4,5\n",
		"no_header.csv":  "1,2.5,3\n4,5,6\n",
		"numbered.csv":   ",0,1,2\n0,1,2.5,3\n1,4,5,6\n",
		"records.json":   `[{"größe": 3, "AGE": 1, "body_mass": 2.5, "id": "a"}, {"age": 4, "body mass": 5, "größe": 6}]`,
		"records.jsonl":  "{\"größe\": 3, \"age\": 1, \"body mass\": 2.5}\n{\"age\": 4, \"body mass\": 5, \"größe\": 6}\n",
		"split.json":     `{"columns": ["größe", "y", "age", "body mass"], "data": [[3, null, 1, 2.5], [6, "b", 4, 5]]}`,
		"tensor.json":    `{"X": [[1, 2.5, 3], [4, 5, 6]]}`,
	} {
		got, err := Read(writeTemp(t, name, content), remembered, 0)
		if err != nil || fmt.Sprint(got) != "[[[1 2.5 3]] [[4 5 6]]]" {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestRememberedNumbersAreNamesToo(t *testing.T) {
	shuffled := []Tensor{{Name: "X", Shape: []int{3}, Columns: []string{"2", "0", "1"}}}
	got, err := Read(writeTemp(t, "split.json", `{"columns": [0, 1, 2], "data": [[10, 11, 12]]}`), shuffled, 0)
	if err != nil || fmt.Sprint(got) != "[[[12 10 11]]]" {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestNumberedColumnsAreNeverGuessedAt(t *testing.T) {
	moved := writeTemp(t, "moved.json", `{"columns": [2, 0, 1], "data": [[12, 10, 11]]}`)
	_, err := Read(moved, tensors(3), 0)
	wantError(t, err, "numbered out of order")
	if _, columns, err := ReadCalibration(moved, tensors(3), 0); err != nil || fmt.Sprint(columns) != "[[2 0 1]]" {
		t.Errorf("calibration remembers %v, %v", columns, err)
	}
	some := []Tensor{{Name: "X", Shape: []int{2}, Columns: []string{"2", "1"}}}
	got, err := Read(writeTemp(t, "all.json", `{"columns": [0, 1, 2], "data": [[10, 11, 12]]}`), some, 0)
	if err != nil || fmt.Sprint(got) != "[[[12 11]]]" {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestInputsAreMatchedByName(t *testing.T) {
	for name, content := range map[string]string{
		"table.csv":    "id,Size (cm),Body Mass,age\n7,3,2,1\n",
		"records.json": `[{"Size (cm)": 3, "Body Mass": 2, "age": 1}]`,
		"lists.json":   `{"Size (cm)": [3], "Body Mass": [2], "age": [1]}`,
		"split.json":   `{"columns": ["Size (cm)", "Body Mass", "age"], "index": [0], "data": [[3, 2, 1]]}`,
	} {
		got, err := Read(writeTemp(t, name, content), perColumn, 0)
		if err != nil || fmt.Sprint(got) != "[[[1] [2] [3]]]" {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestRefusesColumnsThatDoNotMatch(t *testing.T) {
	for _, c := range [][]string{
		{"renamed.csv", "id,weight,age,größe\n7,1,2,3\n", `row 1: no column is named "body mass"`, `does not know "weight"`},
		{"all_renamed.csv", "a,b,c\n1,2,3\n", `no column is named "age"`, `"a", "b", "c"`},
		{"renamed_with_notes.csv", "a,b,c,note,flag\n1,2,3,,\n", `no column is named "age"`},
		{"missing.csv", "age,größe\n1,3\n", `no column is named "body mass"`},
		{"twice.csv", "age,body mass,größe,AGE\n1,2,3,4\n", `two columns have one name: "age" and "AGE"`},
		{"latin1.csv", "age,body mass,gr\xf6\xdfe\n1,2,3\n", `row 1: no column is named "größe"`, "save the file as UTF-8"},
		{"only_an_id.csv", "id,age,body mass,größe\n1,,,\n2,1,2,3\n", `row 2, column 2 ("age") is empty`},
		{"renamed.json", `[{"age": 1, "body mass": 2, "größe": 3}, {"age": 1, "weight": 2, "größe": 3}]`, `sample 2: no column is named "body mass"`, `"weight"`},
		{"twice.json", `[{"age": 1, "Age": 1, "body mass": 2, "größe": 3}]`, "two columns have one name"},
		{"null.json", `[{"age": 1, "body mass": null, "größe": 3}]`, `sample 1: "body mass" is "null"`},
		{"renamed_split.json", `{"columns": ["a", "b", "c"], "data": [[1, 2, 3]]}`, `no column is named "age"`},
		{"ragged_split.json", `{"columns": ["age", "body mass", "größe"], "data": [[1, 2]]}`, "sample 1 is not a list of 3 items"},
	} {
		t.Run(c[0], func(t *testing.T) {
			_, err := Read(writeTemp(t, c[0], c[1]), remembered, 0)
			wantError(t, err, c[2:]...)
		})
	}
	lone := []Tensor{{Name: "X", Shape: []int{1}, Columns: []string{"age"}}}
	for name, content := range map[string]string{"lone.csv": "weight\n1\n", "lone.json": `[{"weight": 1}]`} {
		_, err := Read(writeTemp(t, name, content), lone, 0)
		wantError(t, err, `no column is named "age"`)
	}
	_, err := Read(writeTemp(t, "x.csv", "1,2\n"), []Tensor{{Name: "X", Shape: []int{2}, Columns: []string{"age"}}}, 0)
	wantError(t, err, `"X" has 2 numbers, but names 1 column`)
}

func TestCalibrationNamesItsColumns(t *testing.T) {
	for _, c := range []struct{ name, content, want string }{
		{"plain.csv", "b,a\n1,2\n", `[["b" "a"]]`},
		{"case.csv", "a,A\n1,2\n", `[["a" "A"]]`},
		{"pandas.csv", ",b,a\n0,1,2\n", `[["b" "a"]]`},
		{"id.csv", "Title\n\nID,b,a\n77,1,2\n", `[["b" "a"]]`},
		{"split.json", `{"columns": ["b", "a"], "index": [0], "data": [[1, 2]]}`, `[["b" "a"]]`},
		{"bare.csv", "1,2\n", "[[]]"},
		{"numbered.csv", ",0,1\n0,1,2\n", "[[]]"},
		{"indexed.csv", "x[1],x[0]\n2,1\n", "[[]]"},
		{"column.csv", "value\n1\n2\n", "[[]]"},
		{"numbered.json", `{"columns": [0, 1], "data": [[1, 2]]}`, "[[]]"},
	} {
		path, want := writeTemp(t, c.name, c.content), tensors(2)
		in, columns, err := ReadCalibration(path, want, 0)
		if err != nil || fmt.Sprint(in.Rows) != "[[[1 2]]]" || fmt.Sprintf("%q", columns) != c.want {
			t.Fatalf("%s: got %v, %q, %v", c.name, in.Rows, columns, err)
		}
		want[0].Columns = columns[0]
		if again, err := Read(path, want, 0); err != nil || fmt.Sprint(again) != "[[[1 2]]]" {
			t.Errorf("%s, by its own names: got %v, %v", c.name, again, err)
		}
	}
	for content, message := range map[string]string{
		"a,a\n1,2\n":       `row 1: the name "a" does not tell a column from the others`,
		"a,caf\xe9\n1,2\n": "save the file as UTF-8",
		"a,b,y\n1,2,0\n":   "remove the columns that the model does not take",
	} {
		_, _, err := ReadCalibration(writeTemp(t, "calibration.csv", content), tensors(2), 0)
		wantError(t, err, message)
	}
}
