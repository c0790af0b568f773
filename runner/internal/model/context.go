package model

import (
	"cmp"
	"fmt"
	"sync"
	"unicode"

	"termarium/runner/internal/model/wire"
)

const (
	// smallestContext is below any server's, so a lower count of tokens shows no cut.
	smallestContext = 1024
	// clearGrowth is how many more words must come to more tokens.
	clearGrowth = 50
)

// contextWatch finds, from the tokens that an upstream reports, a prompt that it has cut in silence, as Ollama does.
type contextWatch struct {
	mu        sync.Mutex
	last      promptSize
	reasoning bool // a reply held reasoning or hosted calls, which a provider may rightly drop from later prompts
	cut       string
}

type promptSize struct{ request, items, words, tokens int }

func (c *contextWatch) reply(number int, v *view, reply *wire.Reply) {
	now := promptSize{number, len(v.Items), promptWords(v.Request), reply.Input}
	c.mu.Lock()
	defer c.mu.Unlock()
	last := c.last
	if v.side == nil {
		c.last = now
	}
	sameConversation := v.side == nil && now.items > last.items && last.request > 0
	switch {
	case now.tokens < smallestContext:
	case now.tokens < now.words*9/10: // no tokenizer makes one token of two words often
		c.cut = cmp.Or(c.cut, fmt.Sprintf("request %d held %d words, and the upstream counted only %d tokens", number, now.words, now.tokens))
	case sameConversation && !c.reasoning && now.words >= last.words+clearGrowth && now.tokens <= last.tokens:
		c.cut = cmp.Or(c.cut, fmt.Sprintf("request %d held %d words more than request %d, and the upstream counted %d tokens after %d",
			number, now.words-last.words, last.request, now.tokens, last.tokens))
	}
	c.reasoning = c.reasoning || reply.Reasoned || reply.Reasoning > 0 || len(reply.Results) > 0
}

// promptWords counts the words of the texts, results and tool descriptions of a request.
func promptWords(req *wire.Request) int {
	words := countWords(req.System)
	for _, tool := range req.Tools {
		words += countWords(tool.Description)
	}
	for _, item := range req.Items {
		words += countWords(item.Text)
		if item.Result != nil {
			words += countWords(item.Result.Text)
		}
	}
	return words
}

// countWords counts the stretches between white space that hold a letter or a digit.
func countWords(text string) (words int) {
	counted := false
	for _, r := range text {
		if unicode.IsSpace(r) {
			counted = false
		} else if !counted && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
			counted = true
			words++
		}
	}
	return words
}

// ContextCut describes the first request of which the model seems to have been shown only a part.
func (m *Model) ContextCut() string {
	m.context.mu.Lock()
	defer m.context.mu.Unlock()
	return m.context.cut
}
