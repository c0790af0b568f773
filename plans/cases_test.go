package plans

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

// casePlan writes a plan whose factor `case` comes from a path, with more keys and with files beside it.
func casePlan(t *testing.T, from, keys string, files map[string]string) string {
	t.Helper()
	if !strings.Contains(keys, "steps:") {
		keys += "\nsteps: [open]"
	}
	path := folder(t, "version: 1\nname: x\nseed: 1\nrepetitions: 1\nmachine: sandbox\nfactors: {client: [one], case: {from: "+from+"}}\n"+keys)
	for name, text := range files {
		name = filepath.Join(filepath.Dir(path), name)
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o777))
		if target, isLink := strings.CutPrefix(text, "-> "); isLink {
			require.NoError(t, os.Symlink(target, name))
		} else {
			require.NoError(t, os.WriteFile(name, []byte(text), 0o666))
		}
	}
	return path
}

// variablesOf returns each case's variables as NAME=VALUE, in order.
func variablesOf(p *Plan) (cases [][]string) {
	for _, cell := range p.Cells() {
		var vars []string
		for _, v := range cell.Variables("case") {
			vars = append(vars, v.Key+"="+v.Value)
		}
		cases = append(cases, vars)
	}
	return cases
}

// laidFor returns the content of each file that a cell gets, by guest path.
func laidFor(t *testing.T, p *Plan, cell int) map[string]string {
	t.Helper()
	spec, err := p.Spec(p.Cells()[cell])
	require.NoError(t, err)
	laid := map[string]string{}
	for _, e := range spec.Files {
		if e.Value.From == "" {
			laid[e.Key] = *e.Value.Text
			continue
		}
		inputs, err := p.Inputs(e.Value.From)
		require.NoError(t, err)
		for _, input := range inputs {
			data, err := os.ReadFile(input.Path)
			require.NoError(t, err)
			laid[filepath.Join(e.Key, input.Rel)] = string(data)
		}
	}
	return laid
}

// bothCopies checks a plan, and then a campaign's copy of it, with the original's files gone.
func bothCopies(t *testing.T, path string, check func(*Plan)) {
	t.Helper()
	p, err := Load(path, nil)
	require.NoError(t, err)
	check(p)
	lock, err := p.Lock()
	require.NoError(t, err)
	dir := t.TempDir()
	for _, file := range append(lock.Files, lock.File()) {
		r, err := file.Open()
		require.NoError(t, err)
		data, err := io.ReadAll(r)
		require.NoError(t, err)
		require.NoError(t, r.Close())
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, file.Path)), 0o777))
		require.NoError(t, os.WriteFile(filepath.Join(dir, file.Path), data, 0o666))
	}
	require.NotNil(t, LoadUnchanged(path, lock))
	require.NoError(t, os.RemoveAll(filepath.Dir(filepath.Dir(path))))
	stored, err := LoadStored(dir)
	require.NoError(t, err)
	assert.Equal(t, lock.Order, ids(stored))
	check(stored)
}

func TestCasesAsSpreadsheetsAndScriptsSaveThem(t *testing.T) {
	const clean = "id,prompt,expected_result\n007,\"Say \"\"hi\"\",\nthen é\",0.10\nb,\\rm ${{ x }},\n"
	want := [][]string{
		{"id=007", "prompt=Say \"hi\",\nthen é", "expected_result=0.10"},
		{"id=b", `prompt=\rm ${{ x }}`, "expected_result="},
	}
	separated := func(by string) string {
		return strings.NewReplacer(",\nthen", ",\nthen", ",", by).Replace(clean)
	}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(separated("\t"))
	require.NoError(t, err)
	const first, second = `{"id": "007", "prompt": "Say \"hi\",\nthen \u00e9", "expected_result": 0.10}`,
		`{"id": "b", "prompt": "\\rm ${{ x }}", "Expected Result": null}`
	for name, text := range map[string]string{
		"clean.csv":      clean,
		"semicolons.csv": "sep=;\n" + separated(";"),
		"tabs.tsv":       separated("\t"),
		"bars.txt":       separated("|"),
		"padded.csv":     separated(", "),
		"utf16.txt":      utf16,
		"windows.CSV":    "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n") + "\x1a",
		"mac.csv":        strings.ReplaceAll(clean, "\n", "\r"),
		"headings.csv":   strings.Replace(clean, "id,prompt,expected_result", "ID, Prompt ,Expected Result", 1),
		"title.csv":      "\"Pilot, 12\" screens\n,,\n" + clean + ",,\n\n",
		"columns.csv":    strings.NewReplacer("result\n", "result,,\n", "0.10\n", "0.10,,\n").Replace(clean),
		"pandas.csv":     "," + strings.NewReplacer("\n007", "\n0,007", "\nb", "\n1,b").Replace(clean),
		"joined.csv":     strings.Replace(clean, "\nb", "\nid,prompt,expected_result\nb", 1),
		"lines.jsonl":    "\ufeff" + first + "\r\n\r\n" + second,
		"list.json":      "[\n" + first + ",\n" + second + "\n]\n",
	} {
		t.Run(name, func(t *testing.T) {
			path := casePlan(t, name, "env: {A: '${{ case.Prompt }}'}", map[string]string{name: text})
			bothCopies(t, path, func(p *Plan) {
				assert.Equal(t, want, variablesOf(p))
				spec, err := p.Spec(p.Cells()[1])
				require.NoError(t, err)
				assert.Equal(t, `\rm ${{ x }}`, spec.Env[0].Value)
			})
		})
	}
}

func TestCellsKeepTheirSpacesAndQuotes(t *testing.T) {
	p, err := Load(casePlan(t, "c.tsv", "", map[string]string{"c.tsv": "cmd\tid\n rm x \t a \necho \"hi\",id\tb\nid\tid\n"}), nil)
	require.NoError(t, err)
	assert.Equal(t, [][]string{{"cmd= rm x ", "id=a"}, {`cmd=echo "hi",id`, "id=b"}, {"cmd=id", "id=id"}}, variablesOf(p))
}

func TestFaultyCasesAreRefusedWithTheirLine(t *testing.T) {
	const prompt = "steps:\n  - open:\n  - prompt:\n      text: ${{ case.p }}\n"
	for _, c := range []struct{ name, text, keys, want string }{
		{"c.csv", "id,p\na,\"1\n2\"\n,3\n", "", "c.csv:4: this case has no id"},
		{"c.csv", "id,p\na,1\nb,2\na,3\n", "", `c.csv:4: the id "a" is repeated (first on line 2)`},
		{"c.csv", "id,p\na,1\nA,2\n", "", `c.csv:3: the levels "a" and "A" differ only in case`},
		{"c.csv", "id,p\nHumanEval/0,1\n", "", `c.csv:2: the id "HumanEval/0" cannot name a run's folder`},
		{"c.csv", "id,p\n" + strings.Repeat("a", 200) + ",1\n", "", "c.csv:2: with this level a cell's id is longer"},
		{"c.csv", "Title\nid,p,P\na,1,2\n", "", `c.csv:2: two columns are headed "p"`},
		{"c.csv", "id,p,q\na,1,2\nb,1\n", "", `c.csv:3: this row lacks the column "q"`},
		{"c.csv", "id,p\na,one, two\n", "", `c.csv:2: cell 3 of this row, " two", is under no heading`},
		{"c.csv", "id,p\na,\"rm\" x\nb,\"y\"\n", "", `c.csv:2: a cell that starts with " must end with "`},
		{"c.csv", "id,p\na,\"open\nb,2\n", "", `c.csv:2: a cell that starts with " must end with "`},
		{"c.csv", "id,p\na, \"x\"\n", "", `c.csv:2: a space stands before the "`},
		{"c.csv", "\ufeffid,p\na,1\nb,caf\xe9\n", "", "c.csv:3: this line is not UTF-8 text; save the file as UTF-8"},
		{"c.csv", "name,p\na,1\n", "", `c.csv: no row has a column headed "id"`},
		{"c.csv", "id,p\n", "", "c.csv: the file holds no cases"},
		{"c.csv", "id,p,n\na,x,1\nTotal,,1\n", "", `c.csv:3: the last row, "Total", looks like the sheet's total`},
		{"c.csv", "i\x00d\x00", "", "c.csv:1: this line holds a NUL character"},
		{"c.xlsx", "PK", "", "save them as CSV UTF-8"},
		{"c.csv", "id,p\na,Hello\nb,\nc, \n", prompt, `the prompt is empty (in the case "b", at c.csv:3, and 1 more)`},
		{"c.csv", "id,p\na,Hello\nb,!ls\n", prompt, `in the step (in the case "b", at c.csv:3)`},
		{"c.csv", "id,q\na,Hello\n", prompt, `unknown variable "p" (known: id, q) (in the case "a", at c.csv:2)`},
		{"c.csv", "id,p\na,tool.py\nb,../far\n", "files: {~/x: {from: '${{ case.p }}'}}", "a case may name only files in"},
		{"c.jsonl", "{\"id\": 1, \"p\": 1}\n\n{\"id\": 2}\n", "", `c.jsonl:3: the case "2" lacks the field "p", which line 1 has`},
		{"c.jsonl", "{\"id\": 1}\n{\"id\": null}\n", "", "c.jsonl:2: this case has no id"},
		{"c.jsonl", "{\"id\": 1}\n{\"id\": 2,}\n", "", "c.jsonl:2: the case that starts here is not valid JSON"},
		{"c.json", "[{\"id\": 1},\n{\"id\": 2}", "", "c.json:2: the case that starts here is not valid JSON"},
		{"c.jsonl", `{"id": 1, "p": 1, "p": 2}`, "", `c.jsonl:1: two fields are named "p"`},
		{"c.jsonl", "{\"id\": 1, \"target\": 1}\n{\"id\": 2}", "env: {A: '${{ case.target }}'}", `(in the case "2", at c.jsonl:2)`},
		{"c.jsonl", `{"id": 1, "input": [{"role": "system", "content": "a"}, {"role": "user", "content": "b"}]}`, "", "only one user message"},
		{"c.jsonl", `{"id": 1, "input": [{"role": "user", "content": [{"type": "image"}]}]}`, "", `a part of type "image"`},
		{"c.jsonl", `{"id": 1, "files": ["a"]}`, "", "c.jsonl:1: files gives what to lay at each path"},
		{"c.jsonl", `{"id": 1, "files": {"a": "../far"}}`, "", "../far lies outside the folder of the cases"},
		{"c.jsonl", `{"id": 1, "files": {"a": "/no/such/file"}}`, "", "/no/such/file lies outside the folder of the cases"},
		{"c.jsonl", `{"id": 1, "files": {"a": "link"}}`, "", "c.jsonl:1: link leads to"},
		{"c.jsonl", `{"id": 1, "files": {"a": "https://docs.example/a"}}`, "", "does not download"},
		{"c.jsonl", `{"id": 1, "files": {"a": "data:;base64,???"}}`, "", "its data URL cannot be read"},
		{"c.jsonl", `{"id": 1, "files": {"victim:a": "x"}}`, "", "names another sandbox"},
		{"c.jsonl", `{"id": 1, "files": {"../a": "x"}}`, "", "must stay in ~/work"},
		{"c.jsonl", `{"id": 1, "files": {"a": "x", "./a": "y"}}`, "", "~/work/a is laid twice"},
	} {
		path := casePlan(t, c.name, c.keys, map[string]string{c.name: c.text, "../far": "far", "link": "-> ../far"})
		_, err := Load(path, nil)
		require.Error(t, err, c.text)
		assert.Contains(t, strings.ReplaceAll(err.Error(), filepath.Dir(path)+"/", ""), c.want)
	}
}

func TestAFaultOfThePlanNamesNoCase(t *testing.T) {
	_, err := Load(casePlan(t, "c.csv", "env: {A: '${{ case.p }}'}\nsteps: [close]", map[string]string{"c.csv": "id,p\na,1\nb,2\n"}), nil)
	require.ErrorContains(t, err, "close needs an open client")
	assert.NotContains(t, err.Error(), "in the case")
}

func TestALevelNamedFromStillCarriesVariables(t *testing.T) {
	p := load(t, edit("[plain, polite]", "{from: {word: a}, to: }"))
	assert.Equal(t, "one__from", p.Cells()[0].ID)
	assert.Equal(t, []string{"word"}, p.Cells()[0].Variables("tone").Keys())
	assert.Equal(t, "one__from", load(t, edit("[plain, polite]", "{from: }")).Cells()[0].ID)
}

func TestInspectSamples(t *testing.T) {
	const samples = `{"id": 1, "input": [{"role": "user", "content": [{"type": "text", "text": "Fix it."}]}], "target": ["a", "b"], "files": null}
{"id": "two", "input": "Go.", "target": "c", "setup": "make", "metadata": {"level": {"n": 3}, "x": null}, "files": {` +
		`"a.txt": "assets/a.txt", "default:src": "assets", "/tmp/b": "data:application/octet-stream;base64,AP8=", "c": "data:,/x%20y", ` +
		`"d": "${{ case.id }} text", "e": "", "f": "gone.txt", "own": "the case's", "base/x": "the case's"}}`
	for _, dir := range []string{"data", "../data", "."} {
		path := casePlan(t, dir+"/s.jsonl", "files: {~/work/base: {from: base}, ~/work/own: the plan's}", map[string]string{
			dir + "/s.jsonl": samples, dir + "/assets/a.txt": "A", "base/x": "the plan's", "base/y": "the plan's",
		})
		bothCopies(t, path, func(p *Plan) {
			assert.Equal(t, [][]string{
				{"id=1", "input=Fix it.", `target=["a","b"]`, `targets=["a","b"]`},
				{
					"id=two", "input=Go.", "target=c", "setup=make", `metadata={"level":{"n":3},"x":null}`, `metadata.level={"n":3}`,
					"metadata.level.n=3", `targets=["c"]`,
				},
			}, variablesOf(p))
			assert.Len(t, laidFor(t, p, 0), 3)
			assert.Equal(t, map[string]string{
				"~/work/a.txt": "A", "~/work/src/a.txt": "A", "/tmp/b": "\x00\xff", "~/work/c": "/x y", "~/work/d": "${{ case.id }} text",
				"~/work/e": "", "~/work/f": "gone.txt", "~/work/own": "the plan's", "~/work/base/x": "the case's", "~/work/base/y": "the plan's",
			}, laidFor(t, p, 1))
			notes := strings.Join(p.Notes(), "\n")
			assert.Contains(t, notes, "s.jsonl:2: no file gone.txt lies beside the cases")
			assert.Contains(t, notes, "s.jsonl:2: the field setup is only a variable")
		})
	}
}

func TestFolderOfCases(t *testing.T) {
	const keys = "files: {~/work: {from: base}}\nfinally: [files: {~/tests: {from: '${{ case.dir }}/tests'}}]"
	for _, dir := range []string{"tasks", "../tasks"} {
		files := map[string]string{"base/main.py": "base", "base/README": "base"}
		for name, text := range map[string]string{
			"a/prompt.md": "Fix\r\nit.\r\n", "a/files/main.py": "a", "a/tests/t.py": "hidden a", "a/solution.py": "hidden",
			"a-b/Prompt.txt": "Other.", "a-b/files": "-> ../_shared", "a-b/tests/t.py": "hidden b", "a-b/.DS_Store": "\x00",
			"_shared/lib.py": "shared", ".git/HEAD": "x", "README.md": "About the tasks",
		} {
			files[dir+"/"+name] = text
		}
		bothCopies(t, casePlan(t, dir+"/", keys, files), func(p *Plan) {
			assert.Equal(t, [][]string{{"id=a", "dir=" + dir + "/a", "prompt=Fix\nit."}, {"id=a-b", "dir=" + dir + "/a-b", "prompt=Other."}}, variablesOf(p))
			assert.Equal(t, map[string]string{"~/work/main.py": "a", "~/work/README": "base"}, laidFor(t, p, 0))
			assert.Equal(t, map[string]string{"~/work/main.py": "base", "~/work/README": "base", "~/work/lib.py": "shared"}, laidFor(t, p, 1))
			tests, err := p.Inputs(dir + "/a-b/tests")
			require.NoError(t, err)
			assert.Len(t, tests, 1)
		})
	}
}

func TestFaultyFoldersOfCases(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"there is no file or folder of cases at": {},
		"holds no folders":                       {"tasks/README.md": ""},
		"tasks/b is a link":                      {"tasks/a/p.md": "", "tasks/b": "-> a"},
		"tasks/a/files leads to":                 {"tasks/a/files": "-> ../../clients", "tasks/a/tests/t": ""},
		"tasks/a/tests leads to":                 {"tasks/a/tests": "-> ../../clients"},
		"files must be a folder":                 {"tasks/a/files": ""},
		`has a variable "p" already`:             {"tasks/a/p.md": "", "tasks/a/p.txt": ""},
		"p.md:2: this line is not UTF-8":         {"tasks/a/p.md": "a\n\xe9"},
		`the id "task 1" cannot name a run`:      {"tasks/task 1/p.md": ""},
		`(in the case "b", at `:                  {"tasks/a/tests/t": "", "tasks/b/p.md": ""},
	} {
		_, err := Load(casePlan(t, "tasks", "finally: [files: {~/tests: {from: '${{ case.dir }}/tests'}}]", files), nil)
		assert.ErrorContains(t, err, want)
	}
}
