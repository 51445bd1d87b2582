package samples

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hecc/hecc/runtime/coding"
)

func textInput(name string, size int, categories ...string) Tensor {
	return Tensor{Name: name, Shape: []int{size}, Batched: true, Integer: true, Admits: &coding.Admitted{Text: true, Categories: categories}}
}

func withRules(t Tensor, rules ...coding.Rule) Tensor {
	if t.Admits == nil {
		t.Admits = &coding.Admitted{}
	}
	t.Admits.Rules = rules
	return t
}

var (
	mayLack = coding.Rule{Missing: true}
	region  = textInput("region", 1, "007", "NA", "Süd", "West, upper", "average", "nan", "東京")
	income  = withRules(Tensor{Name: "income", Shape: []int{1}}, mayLack)
	credit  = []Tensor{region, income}
	// pair knows "a" and "b" in its first column, and "c" in its second.
	pair = []Tensor{withRules(textInput("x", 2, "a", "b", "c"), coding.Rule{Only: coding.Set{{Count: 2}}}, coding.Rule{Only: coding.Set{{First: 2, Count: 1}}})}
)

func textArray(descr, order, shape, data string) string {
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }\n", descr, order, shape)
	return npyMagic + "\x01\x00" + string([]byte{byte(len(header)), 0}) + header + data
}

func TestTextAndGaps(t *testing.T) {
	const table = "[[[0] [1.5]] [[1] [NaN]] [[3] [NaN]] [[5] [2]] [[2] [3]]]"
	for _, c := range []struct {
		name, content string
		tensors       []Tensor
		want, warning string
	}{
		{"pandas.csv", "id,income,region\n1,1.5,007\n2,,NA\n3,NaN,\"West, upper\"\n4,2,\n5,3,Süd\n", credit, table, ""},
		{"excel.csv", "Region;Income\n=\"007\";1,5\nNA;#NV\nWest, upper;\n;2\n Su\u0308d ;3\n", credit, table, ""},
		{"python.jsonl", `{"region": "007", "income": 1.5, "note": "\"NaN"} {"region": "NA", "income": NaN} {"region": "West, upper", "income": null}
			{"region": null, "income": 2} {"region": "Süd", "income": 3}`, credit, table, ""},
		{"lists.json", `{"fixed": 1, "region": ["007", "NA", "West, upper", null, "Süd"], "income": [1.5, "NA", null, 2, 3]}`, credit, table, ""},
		{"no_total.csv", "region,income\naverage,1\n", credit, "[[[4] [1]]]", ""},
		{"near.csv", "region,income\nOst,1\nsüd,1\n", credit, "[[[-1] [1]] [[-1] [1]]]", `"region" has 2 values .*"süd" in sample 2, .*"Süd"`},
		{"garage.csv", "garage\nNA\nNone\n", []Tensor{textInput("garage", 1, "None", "Shed")}, "[[[0]] [[0]]]", `"garage" has gaps.*"None"`},
		{"garage.npy", textArray("<U1", "False", "1,", "\x00\x00\x00\x00"), []Tensor{textInput("garage", 1, "None", "Shed")}, "[[[-1]]]", "a missing value in sample 1"},
		{"codes.csv", "code\n123456789\n", []Tensor{{Name: "code", Shape: []int{1}, Batched: true, Admits: &coding.Admitted{Single: true}}}, "[[[1.23456792e+08]]]", ""},
		{"marker.csv", "sex\n男\n?\n", []Tensor{textInput("sex", 1, "女", "男")}, "[[[1]] [[-1]]]", `"sex" has 1 value`},
		{"twice_encoded.json", `{"region": "SÃ¼d", "income": 1}`, credit, "[[[-1] [1]]]", `"region" has 1 value .*"SÃ¼d" in sample 1`},
		{"zeros_lost.json", `{"region": 7, "income": 1}`, credit, "[[[-1] [1]]]", `"7" in sample 1, .*"007"`},
		{"ignored.csv", "note,income\ncaf\xe9,1\n", []Tensor{textInput("note", 1), income}, "[[[-1] [1]]]", ""},
		{"empty_rows.csv", "region,income\n,\n\nNA,1\n,\n", credit, "[[[5] [NaN]] [[1] [1]] [[5] [NaN]]]", "2 rows with no value, from row 2"},
		{"blank_lines.csv", "income\n\n1\n\n\n2\n", credit[1:], "[[[NaN]] [[1]] [[NaN]] [[NaN]] [[2]]]", "3 rows with no value, from row 2"},
		{"blank_end.csv", "income\n1\n\"\"\n\n", credit[1:], "[[[1]] [[NaN]]]", "blank from row 4"},
		{"empty_column.csv", "1,,2\n", []Tensor{withRules(tensors(3)[0], mayLack)}, "[[[1 NaN 2]]]", ""},
		{"lone.csv", "region\nWest, upper\nSüd\n", credit[:1], "[[[3]] [[2]]]", ""},
		{"spaces.csv", "x,y\n a,b\na ,b\na,b\n", []Tensor{textInput("x", 1, " a", "a", "a "), textInput("y", 1, " b")}, "[[[0] [0]] [[2] [0]] [[1] [0]]]", ""},
		{"no_header.csv", "b,c\na,c\n", pair, "[[[1 2]] [[0 2]]]", ""},
		{"header.csv", "kind,size\nb,c\n", pair, "[[[1 2]]]", "row 1 .* taken for the header"},
		{"no_title.csv", "z,\na,a\n", []Tensor{textInput("x", 2, "", "a")}, "[[[-1 0]] [[1 1]]]", `"x[0]" has 1 value`},
		{"wide.csv", "x[1],n[0],x[0],n[1]\nc,1,b,\n", []Tensor{pair[0], withRules(Tensor{Name: "n", Shape: []int{2}}, coding.Rule{}, mayLack)}, "[[[1 2] [1 NaN]]]", ""},
		{"fortran.npy", textArray("|S1", "True", "2, 2", "bacc"), pair, "[[[1 2]] [[0 2]]]", ""},
		{"unicode.npy", textArray("<U2", "False", "1,", "\x71\x67\x00\x00\xac\x4e\x00\x00"), credit[:1], "[[[6]]]", ""},
		{"big_endian.npy", textArray(">U3", "False", "1,", "\x00\x00\x67\x71\x00\x00\x4e\xac\x00\x00\x00\x00"), credit[:1], "[[[6]]]", ""},
		{"strings.pb", "\x08\x02\x10\x08\x32\x01b\x32\x01c", pair, "[[[1 2]]]", ""},
	} {
		in, err := ReadInputs(writeTemp(t, c.name, c.content), c.tensors, 0, "")
		if err != nil || fmt.Sprint(in.Rows) != c.want || len(in.Warnings) != min(len(c.warning), 1) {
			t.Errorf("%s: got %v, %q, %v", c.name, in.Rows, in.Warnings, err)
		} else if c.warning != "" {
			wantError(t, fmt.Errorf("%s", in.Warnings[0]), strings.Split(c.warning, ".*")...)
		}
	}
}

func TestEachColumnHasItsOwnCategories(t *testing.T) {
	known := func(first float64, count int) coding.Rule {
		return coding.Rule{Known: coding.Set{{First: first, Count: count}}}
	}
	// The first column knows "NA" and "None", the second "nan" and "van", and the third is never tested.
	x := []Tensor{withRules(textInput("x", 3, "NA", "None", "nan", "van"), known(0, 2), known(2, 2), known(coding.Unknown, 5))}
	const header = "x[0],x[1],x[2]\n"
	in, err := ReadInputs(writeTemp(t, "gaps.csv", header+"NA,NA,note\n,,van\n"), x, 0, "")
	if err != nil || fmt.Sprint(in.Rows) != "[[[0 2 -1]] [[1 2 3]]]" || len(in.Warnings) != 1 || !strings.Contains(in.Warnings[0], `"None"`) {
		t.Errorf("got %v, %v", in, err)
	}
	in, err = ReadInputs(writeTemp(t, "swapped.csv", header+"van,bus,note\nvan,van,note\n"), x, 0, "")
	if err != nil || fmt.Sprint(in.Rows) != "[[[3 -1 -1]] [[3 3 -1]]]" || len(in.Warnings) != 2 ||
		!strings.HasSuffix(in.Warnings[0], `"x[0]" has 2 values that the model takes as an unknown category, such as "van" in sample 1`) {
		t.Errorf("got %v, %v", in, err)
	}
}

func TestRefusesTextAndGaps(t *testing.T) {
	for _, c := range []struct {
		name, content string
		tensors       []Tensor
		message       string
	}{
		{"latin1.csv", "region,income\nS\xfcd,1\n", credit, "not UTF-8"},
		{"latin1.json", "{\"region\": \"S\xfcd\", \"income\": 1}", credit, "not UTF-8"},
		{"no_character.npy", textArray("<U1", "False", "1,", "\x00\xd8\x00\x00"), credit[:1], "not UTF-8"},
		{"dash.csv", "region,income\nNA,-\n", credit, `row 2, column 2 ("income") is "-"`},
		{"infinite.csv", "region,income\nNA,inf\n", credit, `is "inf"`},
		{"cut_row.csv", "1,\n2\n", []Tensor{withRules(tensors(2)[0], mayLack)}, "row 2 has 1 cell"},
		{"other_column.csv", "x[0],x[1]\na,a\n", pair, `row 2, column 2 ("x[1]") is "a", which is none of the model's categories: "c"`},
		{"case.json", `[["A", "c"]]`, pair, `if it is "a", spell it so`},
		{"empty_row.csv", "x[0],x[1]\n,\na,c\n", pair, "row 2 is empty"},
		{"needed.csv", "a,b\n,1\n", []Tensor{withRules(tensors(2)[0], coding.Rule{}, mayLack)}, `row 2, column 1 ("a") is empty`},
		{"code.csv", "x\n3\n", []Tensor{withRules(tensors(1)[0], coding.Rule{Only: coding.Set{{Count: 3}}})}, `row 2, column 1 ("x") is 3, and the model knows only`},
		{"unknown.npy", textArray("|S1", "False", "2, 2", "acaz"), pair, `sample 2: "x"[1] is "z"`},
		{"objects.npy", contentOf(t, "testdata/objects.npy"), pair, "astype(str)"},
		{"numbers.npy", npyFile("<f8", "1, 2", 0, 2), pair, "holds numbers"},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, err := Read(writeTemp(t, c.name, c.content), c.tensors, 0)
			wantError(t, err, c.message)
		})
	}
}

func TestIDsAreText(t *testing.T) {
	for name, content := range map[string]string{
		"in_order.csv": "a,Key,b\n1,007,2\n3,12345678901234567891,4\n5,late,6\n",
		"by_name.csv":  "x[1],x[0],key\n2,1,007\n4,3,12345678901234567891\n",
		"records.json": `[{"key": "007", "x": [1, 2]}, {"key": 12345678901234567891, "x": [3, 4]}]`,
		"lists.json":   `{"key": ["007", 12345678901234567891], "x": [[1, 2], [3, 4]]}`,
		"split.json":   `{"columns": ["a", "key", "b"], "data": [[1, "007", 2], [3, 12345678901234567891, 4]]}`,
	} {
		in, err := ReadInputs(writeTemp(t, name, content), tensors(2), 2, "key")
		if err != nil || fmt.Sprint(in.Rows, in.IDs) != "[[[1 2]] [[3 4]]] {key [007 12345678901234567891]}" {
			t.Errorf("%s: got %v, %v", name, in, err)
		}
	}
	for name, content := range map[string]string{"x.csv": "a,b\n1,2\n", "x.json": "[[1, 2]]", "x.npy": npyFile("<f8", "1, 2", 1, 2)} {
		_, err := ReadInputs(writeTemp(t, name, content), tensors(2), 0, "key")
		wantError(t, err, `no column of ids is named "key"`)
	}
}

func TestResultsNameIDsAndClasses(t *testing.T) {
	scores := []Tensor{{Name: "p", Shape: []int{2}, Classes: []string{"1", "2"}}}
	r := Results{scores, [][][]float64{{{0.25, 0.75}}, nil}, IDs{"id", []string{"007", "=b"}}}
	dir := t.TempDir()
	for name, want := range map[string]string{
		"y.csv": `"id","p[0]","p[1]","p[class=1]","p[class=2]"` + "\n\"007\",0.25,0.75,0.25,0.75\n\"'=b\",NaN,NaN,NaN,NaN\n",
		"y.json": "[\n" + `  {"id": "007", "p": [0.25, 0.75], "p[class=1]": 0.25, "p[class=2]": 0.75},` + "\n" +
			`  {"id": "=b", "p": null, "p[class=1]": null, "p[class=2]": null}` + "\n]\n",
	} {
		if err := r.Write(filepath.Join(dir, name)); err != nil || contentOf(t, filepath.Join(dir, name)) != want {
			t.Errorf("%s: got %s, %v", name, contentOf(t, filepath.Join(dir, name)), err)
		}
	}
	var text strings.Builder
	if err := r.Print(&text); err != nil || text.String() != "sample 1:  id = \"007\"  p = [0.25 0.75] for classes [\"1\" \"2\"]\nsample 2:  id = \"=b\"  flagged as out of range\n" {
		t.Errorf("printed %s, %v", &text, err)
	}
	wantError(t, r.CheckWritable(filepath.Join(dir, "y.npy")), "no place for ids")
	wantError(t, Results{Tensors: scores, IDs: IDs{Column: "p"}}.CheckWritable(filepath.Join(dir, "y.csv")), "both named")

	r.Rows[1] = [][]float64{{1, 0}}
	paths := []string{writeTemp(t, "by_class.csv", "p[class=2],id,p[class=1]\n0.75,007,0.25\n0,=b,1\n")}
	for _, name := range []string{"y.csv", "y.json", "y.npz"} {
		if paths = append(paths, filepath.Join(dir, name)); r.Write(filepath.Join(dir, name)) != nil {
			t.Fatal("cannot write", name)
		}
	}
	for _, path := range paths {
		if in, err := ReadInputs(path, scores, 0, "id"); err != nil || fmt.Sprint(in.Rows, in.IDs) != fmt.Sprint(r.Rows, r.IDs) {
			t.Errorf("%s: got %v, %v", path, in, err)
		}
	}
}
