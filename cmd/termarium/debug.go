package main

import (
	"io"
	"log/slog"

	"termarium/evidence/mask"
)

// debugging is the flag --debug.
var debugging bool

func init() {
	root.PersistentFlags().BoolVar(&debugging, "debug", false, "log what the rig tries and waits for, to standard error")
}

// startDebugLog turns the log on if --debug was given. The packages log names, limits and errors, and never what a plan,
// a client or a model says. Since an error can quote anything, each value also goes through hide.
func startDebugLog(w io.Writer, hide func(string) string) {
	if !debugging {
		return
	}
	hidden := func(_ []string, a slog.Attr) slog.Attr {
		if kind := a.Value.Kind(); kind == slog.KindString || kind == slog.KindAny {
			return slog.String(a.Key, hide(a.Value.String()))
		}
		return a
	}
	slog.SetDefault(slog.New(slog.NewTextHandler(w, &slog.HandlerOptions{Level: slog.LevelDebug, ReplaceAttr: hidden})))
}

// hideKeys masks keys of well-known formats, where no campaign declares further secrets.
func hideKeys(text string) string { return new(mask.Masker).String(text) }
