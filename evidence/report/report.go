// Package report writes a campaign as one web page that works offline: the outcomes first, and behind each of them its
// runs, their timelines and their terminals. The same evidence gives the same bytes.
package report

import (
	"cmp"
	"context"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"unicode"

	"github.com/google/renameio/v2"
	"golang.org/x/sync/errgroup"

	"termarium/evidence"
	"termarium/evidence/analysis"
	"termarium/evidence/analysis/coders"
	"termarium/evidence/mask"
	"termarium/evidence/secrets"
)

// InlineLimit is the default for Options.Inline. It keeps the largest page quick to open.
const InlineLimit = 4 << 20

// Options says how a report is written.
type Options struct {
	Play   Player // nil for the screen model that the driver reads
	Inline int    // bytes of packed runs that the page holds; the rest go to a folder beside it
	// File, if it is not empty, is where the page goes. It then holds every run, and nothing is written in the campaign.
	File   string
	Labels []coders.Labels
}

// Written says where a report is.
type Written struct {
	Path   string
	Beside int // runs that are in the folder beside the page
}

//go:embed assets
var assets embed.FS

// Write writes the report of the campaign in dir, in place of any earlier one. Its secrets are masked as far as
// the environment holds their values.
func Write(ctx context.Context, dir string, o Options) (Written, error) {
	written := Written{Path: cmp.Or(o.File, filepath.Join(dir, evidence.ReportFile))}
	p, err := load(dir, o.Labels)
	if err != nil {
		return written, err
	}
	if o.Play == nil {
		o.Play = playCast
	}
	folder := filepath.Dir(o.File)
	if o.File != "" {
		o.Inline = math.MaxInt
	} else {
		// Unfinished files lie in the report's folder, where verify does not list them.
		folder = filepath.Join(dir, evidence.ReportDir)
		if err := cmp.Or(os.RemoveAll(folder), os.Mkdir(folder, 0o777)); err != nil {
			return written, err
		}
		defer os.Remove(folder) // if it is empty
	}
	inline, err := renameio.NewPendingFile(filepath.Join(folder, "inline"), renameio.WithTempDir(folder))
	if err != nil {
		return written, err
	}
	defer inline.Cleanup() //nolint:errcheck // what stays is removed with the next report
	if p.Beside, err = packRuns(ctx, p.Results, p.masker, o, inline, folder); err != nil {
		return written, err
	}
	written.Beside = p.Beside
	return written, p.write(written.Path, folder, io.NewSectionReader(inline, 0, 1<<62))
}

func load(dir string, labels []coders.Labels) (*page, error) {
	results, err := analysis.Load(dir)
	if err != nil {
		return nil, err
	}
	if err := coders.AddLabels(results, labels); err != nil {
		return nil, err
	}
	policy, err := secrets.Of(results.Campaign)
	if err != nil {
		return nil, err
	}
	return newPage(results, policy.Masker)
}

// packRuns writes each run that has an attempt to inline while there is room, and returns how many went to the folder.
func packRuns(ctx context.Context, results *analysis.Results, masker *mask.Masker, o Options, inline io.Writer, folder string) (beside int, err error) {
	const batch = 32
	phases, err := measurePhases(results.Plan)
	for first := 0; first < len(results.Runs) && err == nil; first += batch {
		runs := results.Runs[first:min(first+batch, len(results.Runs))]
		packed := make([]string, len(runs))
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(min(runtime.GOMAXPROCS(0), 4))
		for i, run := range runs {
			group.Go(func() (err error) {
				if err = ctx.Err(); err == nil && run.Attempts > 0 {
					packed[i], err = packRun(results, masker, run, phases[run.Cell], o.Play)
				}
				return err
			})
		}
		err = group.Wait()
		for i, data := range packed {
			if data == "" || err != nil {
				continue
			}
			o.Inline -= len(data)
			if o.Inline >= 0 {
				_, err = fmt.Fprintf(inline, "<script type=\"text/plain\" id=\"packed-%d\">%s</script>\n", first+i, data)
			} else {
				beside++
				err = os.WriteFile(filepath.Join(folder, runs[i].ID+".js"), fmt.Appendf(nil, "document.currentScript.packed=%q\n", data), 0o666)
			}
		}
	}
	return beside, err
}

func (p *page) write(path, temporary string, packed io.Reader) error {
	templates, err := template.New("").Funcs(template.FuncMap{
		"show": visible, "percent": percent, "count": count, "link": link,
		"caveatMeaning": analysis.CaveatMeaning, "lockName": analysis.LockName, "colour": p.colour, "scope": describeScope, "group": groupName,
	}).ParseFS(assets, "assets/*.html")
	if err != nil {
		return err
	}
	style := joined("page.css", "run.css")
	script := joined("dom.js", "take.js", "lists.js", "terminal.js", "log.js", "run.js", "main.js")
	p.Style = template.CSS(style)
	p.Script = template.JS(script)
	scripts := hashSource(script)
	if p.Beside > 0 {
		scripts += " 'strict-dynamic'" // a page on disk has no origin to allow instead
	}
	p.Policy = fmt.Sprintf("default-src 'none'; script-src %s; style-src %s; img-src data:; base-uri 'none'; form-action 'none'", scripts, hashSource(style))

	f, err := renameio.NewPendingFile(path, renameio.WithTempDir(temporary), renameio.WithPermissions(0o666))
	if err != nil {
		return err
	}
	defer f.Cleanup() //nolint:errcheck // what stays is removed with the next report
	var html strings.Builder
	if err := templates.ExecuteTemplate(&html, "page.html", p); err != nil {
		return err
	}
	masked := maskAround(p.masker, html.String(), style, script)
	if _, err := io.Copy(f, io.MultiReader(strings.NewReader(masked), packed, strings.NewReader("</body>\n</html>\n"))); err != nil {
		return err
	}
	return f.CloseAtomicallyReplace()
}

// maskAround masks a page but for its style and script, which hold no evidence and must keep their hashes.
func maskAround(masker *mask.Masker, html, style, script string) string {
	head, rest, _ := strings.Cut(html, style)
	body, tail, _ := strings.Cut(rest, script)
	return masker.String(head) + style + masker.String(body) + script + tail
}

func joined(names ...string) (text string) {
	for _, name := range names {
		data, err := assets.ReadFile("assets/" + name)
		if err != nil {
			panic(err) // it is embedded
		}
		text += strings.ReplaceAll(string(data), "\r\n", "\n") // as a browser reads it before it checks the hash
	}
	return text
}

func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// visible spells out the characters that would hide or reorder text.
func visible(text string) string {
	var b strings.Builder
	for _, r := range text {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// link returns the address of a cell or a run.
func link(kind, id string) template.URL { return template.URL("#" + kind + "=" + url.QueryEscape(id)) }

func percent(share float64) string { return strconv.FormatFloat(100*share, 'f', 1, 64) }

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}
