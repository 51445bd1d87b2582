package samples

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"
)

func inUTF16(text string, order binary.AppendByteOrder) string {
	var b []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		b = order.AppendUint16(b, unit)
	}
	return string(b)
}

func TestTextVariantsGiveTheSameSamples(t *testing.T) {
	for name, content := range map[string]string{
		"plain.csv":             "1.5,-2,1234\n0.25,5,6\n",
		"header.csv":            "a,b,c\n1.5,-2,1234\n0.25,5,6",
		"windows.CSV":           "\ufeffa,b,c\r\n1.5,-2,1234\r\n\r\n \t\r\n0.25,5,6\r\n,,\r\n\x1a",
		"mac.csv":               "a,b,c\r1.5,-2,1234\r0.25,5,6\r",
		"utf16le.txt":           inUTF16("\ufeffa\tb\tc\r\n1.5\t-2\t1234\r\n0.25\t5\t6\r\n", binary.LittleEndian),
		"utf16be.csv":           inUTF16("\ufeff1.5,-2,1234\n0.25,5,6\n", binary.BigEndian),
		"latin1.csv":            "gr\xf6\xdfe;b;c\n1,5;-2;1\u00a0234\n0,25;5;6\n",
		"python_on_windows.csv": "a,b,\"c\"\r\r\n1.5,-2,1234\r\r\n0.25,5,\"6\"\r\r\n",
		"comments.csv":          "# made in 2024, by hand\n# 3 runs\n1.5,-2,1234\n0.25,5,6\n",
		"spacer.csv":            "My data,,\n,,\n1.5,-2,1234\n0.25,5,6\n",
		"groups.csv":            "left,,right\na,b,c\n1.5,-2,1234\n0.25,5,6\n",
		"two_indices.csv":       "Unnamed: 0,id,a,b,c\n0,#7,1.5,-2,1234\n1,#8,0.25,5,6\n",
		"stray_quotes.csv":      "x[0],note,x[1],x[2]\n1.5,5\" pipe; a|b,-2,1234\n0.25,\"two\n\nlines\",5,6\n",
		"title.csv":             "Results; all of 2024,,\nRun,7,\n\na,b,c\n1.5,-2,1234\n0.25,5,6\n",
		"german.csv":            "a;b;c\n1,5;-2;1.234\n0,25;5;6\n",
		"declared.csv":          "sep=|\n1.5|-2|1234\n0.25|5|6\n",
		"quoted.csv":            "\"a\nb\", \"c\"\"\",d\n \"1.5\" ,\"\u22122\",\"1,234\"\n=\"0.25\",'5,+6e0\n",
		"quoted_commas.csv":     "\"1,5\",-2,1234\n\"0,25\",5,6\n",
		"margins.csv":           ",a,b,c,\n,1.5,-2,1234,\n,0.25,5,6,\n",
		"savetxt.txt":           "# a b c\n# in metres\n1.500e+00  -2.0D0 1.234e3 \n 2.5e-01 5 6\n",
		"pandas.csv":            ",0,1,2\n7,1.5,-2,1234\n3,0.25,5,6\n",
		"id.csv":                "ID,a,b,c\ns1,1.5,-2,1234\ns2,0.25,5,6\n",
		"r.txt":                 "\"a\" \"b\" \"c\"\n\"1\" 1.5 -2 1234\n\"2\" 0.25 5 6\n",
		"joined.csv":            "Na,1st,c\n1.5,-2,1234\nNa,1st,c\n0.25,5,6\n",
		"fenced.csv":            "```csv\n1.5,-2,1234\n0.25,5,6\n```\n",
		"by_name.csv":           "X[2],note,X[0],X[1]\n1234,fine,1.5,-2\n6,,0.25,5\n",
		"lists.json":            "\ufeff[[1.5, -2, 1234],\r\n [0.25, 5, 6]]",
		"no_extension":          `[[[1.5, -2, 1234]], [["0.25", 5, 6]]]`,
		"by_tensor.json":        `{"y": [1], "x": [[1.5, -2, 1234], [0.25, 5, 6]]}`,
		"by_sample.json":        `[{"x": [1.5, -2, 1234]}, {"id": 2, "features": [0.25, 5, 6]}]`,
		"wrapped.json":          `{"version": 1, "instances": [{"x": [1.5, -2, 1234]}, {"x": [0.25, 5, 6]}]}`,
		"pandas_split.json":     `{"columns": ["a", "b", "c"], "index": [0, 1], "data": [[1.5, -2, 1234], [0.25, 5, 6]]}`,
		"one_on_a_line.jsonl":   "[1.5, -2, 1234]\n\n[0.25, 5, 6]\n",
	} {
		got, err := Read(writeTemp(t, name, content), tensors(3), 0)
		if err != nil || fmt.Sprint(got) != "[[[1.5 -2 1234]] [[0.25 5 6]]]" {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

var twoTensors = []Tensor{{Name: "age", Shape: []int{1}}, {Name: "Age", Shape: []int{2}}}

func TestTextShapes(t *testing.T) {
	for _, c := range []struct {
		name, content string
		tensors       []Tensor
		want          string
	}{
		{"matrix.csv", "1,2,3\n4,5,6\n", tensors(2, 3), "[[[1 2 3 4 5 6]]]"},
		{"column.csv", "1\n2\n3\n", tensors(3), "[[[1 2 3]]]"},
		{"scalars.csv", "Title\n\"\"\nvalue\n0\n1\nTRUE\n", tensors(), "[[[0]] [[1]] [[1]]]"},
		{"lone_row.csv", "0,1,2\n", tensors(3), "[[[0 1 2]]]"},
		{"pandas.csv", "0,1,2,3,4\n0.5,1,2,3,4\n", tensors(5), "[[[0.5 1 2 3 4]]]"},
		{"three_decimals.csv", "1.234,2\n", tensors(2), "[[[1.234 2]]]"},
		{"two.csv", "Age[1],age,Age[0]\n3,1,2\n", twoTensors, "[[[1] [2 3]]]"},
		{"two.json", `{"Age": [2, 3], "age": 1}`, twoTensors, "[[[1] [2 3]]]"},
		{"scalar.json", "7", tensors(1), "[[[7]]]"},
	} {
		got, err := Read(writeTemp(t, c.name, c.content), c.tensors, 0)
		if err != nil || fmt.Sprint(got) != c.want {
			t.Errorf("%s: got %v, %v; want %s", c.name, got, err, c.want)
		}
	}
}

func TestRefusesUnclearText(t *testing.T) {
	for _, c := range []struct {
		name, content string
		tensors       []Tensor
		message       string
	}{
		{"blank.csv", " \n\n", tensors(2), "is empty"},
		{"header_only.csv", "a,b\n", tensors(2), "no samples"},
		{"missing.csv", "a,b\n1,2\n\n3,\n", tensors(2), `row 4, column 2 ("b") is empty`},
		{"missing_first.csv", "NA,NaN\n1,2\n", tensors(2), `row 1, column 1 is "NA"`},
		{"missing_alone.csv", "v\n\"\"\n1\n", tensors(1), "row 2, column 1"},
		{"sheet_error.csv", "1,2\n#N/A,4\n", tensors(2), `row 2, column 1 is "#N/A"`},
		{"typo_first.csv", "abc,2\n3,4\n", tensors(2), `row 1, column 1 is "abc"`},
		{"units_first.csv", "1 kg,2 kg\n3,4\n", tensors(2), `row 1, column 1 is "1 kg"`},
		{"wide_digits.csv", "v\n１.５\n2\n", tensors(1), "row 2, column 1"},
		{"word_first.csv", "about 1.5\n2.5\n", tensors(1), `row 1, column 1 is "about 1.5"`},
		{"two_words.csv", "v\nunknown\n2\n", tensors(1), `row 2, column 1 ("v") is "unknown"`},
		{"empty_row.csv", "a,b\n1,2\n,\n3,4\n", tensors(2), "row 3 is empty"},
		{"empty_first_row.csv", "a,b\n,\n3,4\n", tensors(2), "row 2 is empty"},
		{"empty_top_row.csv", ",\n3,4\n", tensors(2), "row 1 is empty"},
		{"blank_value.csv", "v\r\n1\r\n\r\n3\r\n", tensors(1), "row 3 is empty"},
		{"missing_last.csv", "v\n1\n\"\"\n", tensors(1), "row 3, column 1"},
		{"german_error.csv", "a;b\n1,5;2\n#NV;4\n", tensors(2), `row 3, column 1 ("a") is "#NV"`},
		{"errors_first.csv", "#NV;#WERT!\n1,5;2\n", tensors(2), `row 1, column 1 is "#NV"`},
		{"error_alone.csv", "#NV\n1\n", tensors(1), `row 1, column 1 is "#NV"`},
		{"hash_first.csv", "#1,2\n3,4\n", tensors(2), `row 1, column 1 is "#1"`},
		{"comment_below.csv", "1,2\n# the end\n", tensors(2), "row 2 has 1 cell"},
		{"words_first.csv", "a,b\nmissing,missing\n1,2\n", tensors(2), `row 2, column 1 ("a") is "missing"`},
		{"words_apart.csv", "a,b\n\nunknown,absent\n1,2\n", tensors(2), `row 3, column 1 ("a") is "unknown"`},
		{"moved_columns.csv", "2,0,1\n0.5,1.5,2\n", tensors(3), "header of columns that were moved"},
		{"units.csv", "a,b\n,kg\n1,2\n", tensors(2), "if the row holds units or a note, remove it"},
		{"labelled_total.csv", "id,a,b\n7,1,2\n9,3,4\nTotal,4,6\n", tensors(2), `row 4, column 1 ("id") is "Total"`},
		{"bare_commas.csv", "x[0],x[1]\n1,5,2,5\n", tensors(2), "row 2 has 4 cells, but row 1 has 2"},
		{"lost_cell.csv", "id,x[0],x[1],y\n1.5,2,0\n", tensors(2), "row 2 has 3 cells, but row 1 has 4"},
		{"swallowing_quote.csv", "x[0],x[1],note\n1,2,\"a\n3,4,b\n", tensors(2), "row 2 opens a quotation"},
		{"latin1.csv", "a;b\n1;2\n3;1\xa0234\n", tensors(2), "row 3, column 2 (\"b\") is \"1\ufffd234\", which is not UTF-8"},
		{"utf16_unmarked.csv", inUTF16("1,2\n", binary.LittleEndian), tensors(2), "row 1 is not UTF-8"},
		{"long_column.csv", "1\n2\n3\n", tensors(2), "row 1 has 1 column"},
		{"late_mark.csv", strings.Repeat("1;2\n", headBytes/2) + "1.234;2\n", tensors(2), `row 131073, column 1 is "1.234"`},
		{"late_value.csv", strings.Repeat("1,,2\n", headBytes/2) + "1,5,2\n", tensors(2), "row 131073, column 2 has a value"},
		{"percent.csv", "5%,2\n", tensors(2), "percent sign"},
		{"hexadecimal.csv", "0x10,2\n", tensors(2), "not a plain number"},
		{"huge.csv", "1e999,2\n", tensors(2), "row 1, column 1 is +Inf"},
		{"total.csv", "1,2\n3,4\nTotal,6\n", tensors(2), `row 3, column 1 is "Total"`},
		{"ragged.csv", "1,2\n3,4,5\n", tensors(2), "row 2 has 3 cells, but row 1 has 2"},
		{"label.csv", "a,b,y\n1,2,0\n", tensors(2), "row 2 has 3 columns"},
		{"index_for_feature.csv", ",a\n0,1.5\n1,2.5\n2,3\n", tensors(2), "besides the index"},
		{"id_for_feature.csv", "id,a\n1,1.5\n2,2.5\n3,3\n", tensors(2), "besides the index"},
		{"numbered.csv", "0,1\n0.5,1.5\n", tensors(2), "a header or a sample"},
		{"thousands.csv", "1.234;2\n3;4\n", tensors(2), `row 1, column 1 is "1.234"`},
		{"thousands.tsv", "1,234\t2\n3\t4\n", tensors(2), `row 1, column 1 is "1,234"`},
		{"mixed.csv", "1,5;2\n3;4.5\n", tensors(2), "one decimal mark"},
		{"comma_or_columns.csv", "1,5\n2,5\n", tensors(1), "decimal mark"},
		{"open_quote.csv", "1,2\n\"3,4\n", tensors(2), "row 2 opens a quotation"},
		{"unnamed.csv", "1,2,3\n", twoTensors, `no column is named "age"`},
		{"counted_from_one.csv", "x[1],x[2]\n1,2\n", tensors(2), "counted from 0"},
		{"repeated.csv", "x[0],x[1],x[1]\n1,2,3\n", tensors(2), "two columns"},
		{"ragged.json", "[[1, 2], [3]]", tensors(2), `"x"[1] has 1 item`},
		{"null.json", "[[1, 2], [3, null]]", tensors(2), `"x"[1, 1] is "null"`},
		{"nan.json", "[[1, 2],\n[3, NaN]]", tensors(2), `"x"[1, 1] is "NaN"`},
		{"infinity.json", "[[1, 2],\n[3, -Infinity]]", tensors(2), `line 2: a value is "-Infinity"`},
		{"comma.json", "[[1, 2],\n]", tensors(2), "line 2 is not valid JSON"},
		{"short.json", "[[1, 2], [3", tensors(2), "cut short"},
		{"repeated.json", `{"x": [1, 2], "x": [3, 4]}`, tensors(2), `"x" occurs twice`},
		{"features.json", `[{"a": 1, "b": 2}]`, tensors(2), `no key is named "x"`},
		{"own_shape.json", `{"shape": [2, 1], "data": [1, 2]}`, tensors(2), `no key is named "x"`},
		{"counts.json", `{"age": [1, 2], "Age": [2, 3]}`, twoTensors, `"age" has 2 samples, but "Age" has 1`},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, err := Read(writeTemp(t, c.name, c.content), c.tensors, 0)
			wantError(t, err, c.message)
		})
	}
}
