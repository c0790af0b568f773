package mask_test

import (
	"bytes"
	"compress/gzip"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"termarium/evidence/analysis/analysistest"
	"termarium/evidence/mask"
)

const secret = "quartz-Heron-58213-velvet"

func masker(t require.TestingT, values ...string) *mask.Masker {
	var secrets []mask.Secret
	for _, value := range values {
		secrets = append(secrets, mask.Secret{Name: "S", Value: value})
	}
	m, err := mask.New(secrets...)
	require.NoError(t, err)
	return m
}

// masked treats a file as an export does, and checks that a second search finds nothing.
func masked(t require.TestingT, m *mask.Masker, name, content string) string {
	finding, err := m.Scan(name, strings.NewReader(content))
	require.NoError(t, err)
	require.False(t, finding.Binary)
	require.NotEmpty(t, finding.Secrets)
	var out strings.Builder
	require.NoError(t, m.Knowing(finding.Secrets).Copy(&out, name, strings.NewReader(content)))
	finding, err = m.Scan(name, strings.NewReader(out.String()))
	require.NoError(t, err)
	require.Empty(t, finding.Secrets)
	return out.String()
}

func quoted(v any) string {
	data, _ := json.Marshal(v)
	return string(data)
}

func xs(text string) string { return strings.Repeat("X", len(text)) }

// filler returns made-up key material, so that no key stands whole in this file.
func filler(n int) string { return strings.Repeat("Q7W2ERT5YU3IOP4ASD6FGHJK", 8)[:n] }

func TestKeyFormats(t *testing.T) {
	for name, key := range map[string]string{
		"Anthropic":       "sk-ant-api03-" + filler(93) + "AA",
		"Anthropic login": "sk-ant-oat01-" + filler(95),
		"OpenAI":          "sk-" + filler(20) + "T3BlbkFJ" + filler(20),
		"OpenAI project":  "sk-proj-" + filler(74) + "T3BlbkFJ" + filler(74),
		"Google":          "AIza" + filler(35),
		"Google login":    "ya29." + filler(80),
		"GitHub":          "ghp_" + filler(36),
		"GitHub fine":     "github_pat_" + filler(82),
		"AWS":             "AKIA" + filler(16),
		"npm":             "npm_" + filler(36),
		"JWT":             "eyJ" + filler(20) + ".eyJ" + filler(40) + "." + filler(30),
	} {
		t.Run(name, func(t *testing.T) {
			for _, around := range []string{"%s", "KEY=%s\n", `{"key":"%s"}`, "(%s, 1)", "?key=%s&a=1", "\x1b[1m%s\x1b[0m", `"a\n%s\n"`} {
				assert.Equal(t, fmt.Sprintf(around, xs(key)), masker(t).String(fmt.Sprintf(around, key)))
			}
			wrapped := "│ %s   │\n│ %s │\n(end)"
			assert.Equal(t, fmt.Sprintf(wrapped, xs(key[:9]), xs(key[9:])), masker(t).String(fmt.Sprintf(wrapped, key[:9], key[9:])))
		})
	}
	assert.Equal(t, "aws_secret_access_key = "+xs(filler(40)), masker(t).String("aws_secret_access_key = "+filler(40)))
}

func TestOrdinaryTextIsLeftAlone(t *testing.T) {
	var text strings.Builder
	for i := range 3000 {
		sum := sha256.Sum256(fmt.Append(nil, i))
		fmt.Fprintf(&text, `{"api_key_sha256":"%x","token":"4b1d%x","sourcegraph":"%x","n":1}`+"\n", sum, sum[2:], sum[:20])
	}
	text.WriteString("Set the task-list and the risk_test_results; ASIA AND EUROPE; -----BEGIN PRIVATE KEY----- opens a PEM file.\n")
	assert.Equal(t, text.String(), masker(t, secret).String(text.String()))
}

func TestShortSecretIsRefusedByName(t *testing.T) {
	_, err := mask.New(mask.Secret{Name: "DEBUG", Value: "1"})
	require.ErrorContains(t, err, "DEBUG has fewer than 6 characters")
}

func TestSpellings(t *testing.T) {
	const odd = `pä"ss\wo<r/d' 😀`
	for name, spelt := range map[string]string{
		"JSON":         quoted(odd),
		"JSON in JSON": quoted(quoted(quoted(odd))),
		"ASCII JSON":   `"p\u00e4\"ss\\wo<r\/d' \ud83d\ude00"`,
		"URL":          url.PathEscape(odd),
		"YAML":         strings.ReplaceAll(odd, "'", "''"),
	} {
		out := masker(t, odd).String(spelt)
		assert.Regexp(t, `^["\\]*X+"?X+["\\]*$`, out, name)
		assert.Equal(t, json.Valid([]byte(spelt)), json.Valid([]byte(out)), name)
	}
	for _, user := range []string{"a:", "ab:", "abc:"} {
		assert.Contains(t, masker(t, secret).String(base64.StdEncoding.EncodeToString([]byte(user+secret))), xs(secret))
	}
	assert.JSONEq(t, `{"pin":99999999}`, masker(t, "20481024").String(`{"pin":20481024}`))
	assert.JSONEq(t, `"aXXXXXXXXXXX"`, masker(t, "nothing123").String(`"a\nothing123"`), "half an escape must not stay")
}

func TestJSONStaysValid(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.StringMatching(`[a-z]{3}["\\/<&é n]{0,4}[a-z]{4}[\\"]?`).Draw(t, "secret")
		around := rapid.StringMatching("[\\\\\"\n\x1b%un0 é]{0,6}")
		out := masked(t, masker(t, value), "log", quoted([]string{around.Draw(t, "before") + value + around.Draw(t, "after")}))
		var list []string
		require.NoError(t, json.Unmarshal([]byte(out), &list))
		require.Len(t, list, 1)
		require.NotContains(t, list[0], value)
	})
}

func TestPrivateKeys(t *testing.T) {
	der, err := x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed([]byte(filler(32))))
	require.NoError(t, err)
	key := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: bytes.Repeat(der, 4)[:151]}))
	lines := strings.Split(strings.TrimSpace(key), "\n")
	var numbered string
	for i, line := range lines {
		numbered += fmt.Sprintf("%6d→%s\n", i+1, line)
	}
	hash := fmt.Sprintf("%x", sha256.Sum256(nil))
	for name, text := range map[string]string{
		"file": key, "JSON": quoted(key), "array": quoted(lines), "numbered": quoted(numbered),
		"cut short": quoted([]string{key[:150], hash}), "a.cast": analysistest.Cast(strings.SplitAfter(key, "\n")...),
	} {
		out := masked(t, masker(t), name, text)
		for _, line := range lines[1 : len(lines)-1] {
			assert.NotContains(t, out, line[:min(len(line), 20)], name)
		}
		assert.Equal(t, json.Valid([]byte(text)), json.Valid([]byte(out)), name)
		assert.Equal(t, strings.Contains(text, hash), strings.Contains(out, hash), name)
	}
}

func TestRecordings(t *testing.T) {
	for name, draw := range map[string]func(string) []string{
		"whole": func(s string) []string { return []string{"token: " + s + "\r\n"} },
		"split": func(s string) []string { return []string{"token: " + s[:3], s[3:11], s[11:] + "."} },
		"coloured": func(s string) []string {
			return []string{s[:5] + "\x1b[3", "1m" + s[5:12] + "\x1b]0;title\a" + s[12:] + "."}
		},
		"wrapped": func(s string) []string { return []string{s[:13] + " │\x1b[5;1H│ " + s[13:] + "."} },
		"key by key beside a spinner": func(s string) (events []string) {
			for i, key := range s {
				events = append(events, fmt.Sprintf("\x1b[9;%dH%c\x1b[7m \x1b[m", i+3, key), "\x1b[1;1H* Working...")
			}
			return events
		},
	} {
		t.Run(name, func(t *testing.T) {
			out := masked(t, masker(t, secret), "terminal-1.cast", analysistest.Cast(draw(secret)...))
			assert.Equal(t, analysistest.Cast(draw(xs(secret))...), out)
		})
	}
	t.Run("redrawn after each key", func(t *testing.T) {
		key := "ghp_" + filler(36)
		var events, want []string
		for n := 4; n <= len(key); n++ {
			events, want = append(events, "\r\x1b[2K> "+key[:n]+"\r\n? for help"), append(want, "\r\x1b[2K> "+xs(key[:n])+"\r\n? for help")
		}
		assert.Equal(t, analysistest.Cast(want...), masked(t, masker(t), "terminal-1.cast", analysistest.Cast(events...)))
	})
	t.Run("input between output", func(t *testing.T) {
		typed := func(s string) (cast string) {
			for _, key := range s {
				cast += fmt.Sprintf("[1.5, \"i\", \"%c\"]\n[1.6, \"o\", \"*\"]\n", key)
			}
			return analysistest.Cast() + cast
		}
		assert.Equal(t, typed(xs(secret)), masked(t, masker(t, secret), "terminal-1.cast", typed(secret)))
	})
}

func TestScreenShowsAPiece(t *testing.T) {
	var out strings.Builder
	require.NoError(t, masker(t).Knowing([]string{secret}).Copy(&out, "screens/001.txt", strings.NewReader("echo("+secret[:15]+"…) quart")))
	assert.Equal(t, "echo("+xs(secret[:15])+"…) quart", out.String())
}

func TestUTF16(t *testing.T) {
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		for _, bom := range []unicode.BOMPolicy{unicode.UseBOM, unicode.IgnoreBOM} {
			encode := func(text string) string {
				encoded, err := unicode.UTF16(order, bom).NewEncoder().String("key=" + text + "\r\nand some more, with é and 😀\r\n")
				require.NoError(t, err)
				return encoded
			}
			assert.Equal(t, encode(xs(secret)), masked(t, masker(t, secret), "log", encode(secret)))
		}
	}
}

func gzipped(text string) string {
	var out strings.Builder
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text)
	w.Close()
	return out.String()
}

func TestSecretsAmidNoise(t *testing.T) {
	google := "AIza" + filler(35)
	m := masker(t, secret)
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String(secret)
	require.NoError(t, err)
	spellings := map[string]string{
		secret: secret, google: google, wide: secret, quoted(quoted(secret)): secret, url.PathEscape(secret): secret,
		secret[:3] + " │\r\n│ " + secret[3:]: secret, google[:2] + "\x1b[1m" + google[2:]: google,
	}
	rapid.Check(t, func(t *rapid.T) {
		noise := rapid.SliceOfN(rapid.Byte(), 0, 200)
		for spelling, want := range spellings {
			data := "\x00\xff" + string(noise.Draw(t, "before")) + "\xff " + spelling + " \xff" + string(noise.Draw(t, "after"))
			finding, err := m.Scan("file", strings.NewReader(data))
			require.NoError(t, err)
			require.Contains(t, finding.Secrets, want, "%q", data)
		}
	})
}

func TestBinaryFiles(t *testing.T) {
	google := "AIza" + filler(35)
	for content, want := range map[string]mask.Finding{
		"SQLite format 3\x00row" + secret + "next":                       {Secrets: []string{secret}, Binary: true},
		"SQLite format 3\x00row" + google + "next":                       {Secrets: []string{google}, Binary: true},
		"SQLite format 3\x00" + secret[:5] + "\x00\x02page" + secret[5:]: {Secrets: []string{secret}, Binary: true},
		"SQLite format 3\x00nothing":                                     {Binary: true},
		gzipped(gzipped(quoted(secret))):                                 {Secrets: []string{secret}, Binary: true},
		gzipped("nothing"):                                               {Binary: true},
		gzipped(rand.Text())[:20]:                                        {Binary: true, Opaque: true},
		"\x28\xb5\x2f\xfdzstd":                                           {Binary: true, Opaque: true},
	} {
		got, err := masker(t, secret).Scan("file", strings.NewReader(content))
		require.NoError(t, err)
		assert.Equal(t, want, got, "%q", content)
	}
}

func TestSecretAtEveryPlaceOfALongFile(t *testing.T) {
	for _, end := range []string{"\n", ""} {
		text := func(s string) string { return strings.Repeat(`"\\`+s+`\"",`+end, 40_000) }
		assert.Equal(t, sha256.Sum256([]byte(text(xs(secret)))), sha256.Sum256([]byte(masked(t, masker(t, secret), "log", text(secret)))))
	}
}

func FuzzMaskKeepsLengthAndJSON(f *testing.F) {
	f.Add(analysistest.Cast("\x1b[1m"+secret[:9], secret[9:]))
	f.Add("-----BEGIN PRIVATE KEY-----\n" + filler(64) + "\n\\u00")
	f.Fuzz(func(t *testing.T, text string) {
		m := masker(t, secret).Knowing([]string{secret})
		require.NoError(t, m.Copy(io.Discard, "a.cast", strings.NewReader(text)))
		out := m.String(quoted(text))
		require.Len(t, out, len(quoted(text)))
		require.True(t, json.Valid([]byte(out)), out)
	})
}

// BenchmarkScan searches a log of JSON lines, beside hashing it.
func BenchmarkScan(b *testing.B) {
	line := quoted(map[string]string{"type": "response_item", "text": strings.Repeat("The task asks for a \"tool\" call.\n", 9)}) + "\n"
	log := []byte(strings.Repeat(line, 20_000))
	b.Run("sha256", func(b *testing.B) {
		b.SetBytes(int64(len(log)))
		for b.Loop() {
			sha256.Sum256(log)
		}
	})
	b.Run("scan", func(b *testing.B) {
		b.SetBytes(int64(len(log)))
		for m := masker(b, secret); b.Loop(); {
			_, err := m.Scan("log", bytes.NewReader(log))
			require.NoError(b, err)
		}
	})
}

func BenchmarkScanBinary(b *testing.B) {
	noise := make([]byte, 8<<20)
	rand.Read(noise)
	program, err := os.ReadFile("/proc/self/exe")
	require.NoError(b, err)
	for name, data := range map[string][]byte{"noise": noise, "program": program} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(data)))
			for m := masker(b, secret); b.Loop(); {
				_, err := m.Scan("file", bytes.NewReader(data))
				require.NoError(b, err)
			}
		})
	}
}
