package draft

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/clients"
	"termarium/runner/trial/internal/infer"
)

func TestTheDraftLoadsWithAndWithoutItsCommentedLines(t *testing.T) {
	start := Start{Name: "1.0", Command: []string{"a: b", "it's\n#"}, Others: []string{"x\ny"}, Registry: "npm", Package: "@a/b", Version: "1.2.3", Node: 22}
	text, err := start.Text()
	require.NoError(t, err)
	uncommented := strings.NewReplacer("# A draft", "#", "# The usual", "#", "# Files", "#", "# the", "#", "# ", "").Replace(text)
	for _, text := range []string{text, uncommented} {
		file := filepath.Join(t.TempDir(), "1.0.yaml")
		require.NoError(t, os.WriteFile(file, []byte(strings.Replace(text, "# by", "#", 1)), 0o644))
		p, err := clients.LoadFile(file)
		require.NoError(t, err, text)
		assert.Equal(t, start.Command, p.Command)
		assert.Equal(t, clients.Package{NPM: "@a/b", Version: "1.2.3", Node: 22}, *p.Install)
		launch, err := p.Launch(clients.Setting{ModelURL: "http://m", Key: "k"})
		require.NoError(t, err)
		assert.Subset(t, launch.Env, []string{"ANTHROPIC_BASE_URL=http://m", "OPENAI_BASE_URL=http://m/v1", "GEMINI_API_KEY=k"})
	}
}

func TestTheProgramOfAnNPMPackage(t *testing.T) {
	const elf, node = "\x7fELF", "#!/usr/bin/env node\n"
	platforms := `"optionalDependencies": {"tool-darwin-ARCH": "1", "tool-linux-ARCH-musl": "1", "tool-linux-ARCH": "1"}`
	placed := `{"bin": {"tool": "bin/tool"}, "scripts": {"postinstall": "node place.js"}, ` + platforms + `}`
	for name, c := range map[string]struct {
		files map[string]string
		want  Start
	}{
		"a script": {
			map[string]string{"package.json": `{"bin": "cli.js", "engines": {"node": ">=23.1"}}`, "cli.js": node},
			Start{Command: []string{"tool-ai"}, Node: 24},
		},
		"several programs": {
			map[string]string{"package.json": `{"bin": {"helper": "h", "tool": "./t"}}`, "t": elf},
			Start{Command: []string{"tool"}, Others: []string{"helper"}},
		},
		"a script that starts the platform's program": {
			map[string]string{"package.json": `{"bin": {"tool": "t.js"}, ` + platforms + `}`, "t.js": node, "../tool-linux-ARCH/tool": elf},
			Start{Command: []string{"tool"}, Node: 22},
		},
		"a program that an install script places": {
			map[string]string{"package.json": placed, "bin/tool": "echo not installed", "../tool-linux-ARCH/bin/tool": elf, "../tool-linux-ARCH/bin/a": elf + "larger"},
			Start{Command: []string{"tool"}, Path: "node_modules/tool-linux-*64/bin"},
		},
		"the same, beside a variant": {
			map[string]string{"package.json": placed, "../tool-linux-ARCH/real": elf, "../tool-linux-ARCH/x.node": elf + "larger", "../tool-linux-ARCH-musl/tool": elf},
			Start{Command: []string{"real"}, Path: "node_modules/tool-linux-*64"},
		},
		"a program that an install script downloads": {map[string]string{"package.json": placed}, Start{}},
	} {
		installed := fstest.MapFS{}
		for file, content := range c.files {
			installed[filepath.Join("node_modules/tool-ai", withArch(file))] = &fstest.MapFile{Data: []byte(withArch(content))}
		}
		got := Start{Package: "tool-ai"}
		err := got.examineNPM(installed)
		if c.want.Command == nil {
			require.ErrorContains(t, err, "no program that runs without its install script", name)
			continue
		}
		require.NoError(t, err, name)
		got.Package = ""
		if len(got.Others) == 0 {
			got.Others = nil
		}
		assert.Equal(t, c.want, got, name)
	}
}

func TestMergeKeepsWhatTheUserWrote(t *testing.T) {
	section := func(key, text string) []infer.Section {
		return []infer.Section{{Key: key, Text: text + "\n", Found: !strings.HasPrefix(text, "#")}}
	}
	first, _ := Merge("name: a # mine", append(section("screen", "screen:\n  ready: old"), section("quit", "# none")...))
	again := section("screen", "screen:\n  ready: new")

	merged, kept := Merge(first+"\nlogs: [x]\n", again)
	assert.Empty(t, kept)
	assert.Regexp(t, `\Aname: a # mine\n\n#.*\nscreen:\n  ready: new\n\n#.*\n# none\n\nlogs: \[x\]\n\z`, merged)

	for name, profile := range map[string]string{
		"a changed value":            strings.Replace(first, "old", "mine", 1),
		"a comment":                  strings.Replace(first, "old", "old # checked", 1),
		"a line after a blank one":   strings.Replace(first, "old\n", "old\n\n  busy: mine\n", 1),
		"a key that was never asked": "screen: {ready: mine}\n",
	} {
		merged, kept := Merge(profile, again)
		assert.Equal(t, profile, merged, name)
		assert.Equal(t, []string{"screen"}, kept, name)
	}

	merged, _ = Merge(first, section("screen", "# nothing was seen"))
	assert.Equal(t, first, merged, "a poorer recording takes nothing away")
	merged, _ = Merge(first, section("quit", "quit: /exit"))
	assert.NotContains(t, merged, "# none")
}
