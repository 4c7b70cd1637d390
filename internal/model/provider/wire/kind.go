package wire

import (
	"net/http"
	"regexp"
	"strings"

	"github.com/agenthost/agenthost/internal/model"
)

// Sort makes a failure of an HTTP status and all that the server said. The
// caller words its message.
func Sort(status int, said string) *model.Error {
	// The words of a link say nothing of this request.
	failure := &model.Error{Said: regexp.MustCompile(`https?://[^\s"]+`).ReplaceAllString(strings.ToLower(said), "")}
	switch said = strings.ReplaceAll(failure.Said, "_", " "); {
	case status == http.StatusPaymentRequired, status < 500 && status != http.StatusRequestEntityTooLarge && isSpent(said),
		(status == http.StatusBadRequest || status == http.StatusForbidden) && Says(said, `(exceed|out of|exhaust).{0,30}quota|quota.{0,20}(exceed|exhaust|reached)`) && !Says(said, perMinute):
		failure.Down = true
	case status == http.StatusTooManyRequests:
		failure.Kind = model.Throttled
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
	case status == http.StatusRequestEntityTooLarge, isOverflow(said):
		failure.Kind = model.Overflow
	case status == http.StatusRequestTimeout, status == http.StatusConflict, status >= 500 && status != http.StatusNotImplemented:
		failure.Kind = model.Transient
	case Says(said, `rate.?limit|throttl|too many requests|`+perMinute):
		failure.Kind = model.Throttled
	default:
		failure.Invalid = status == http.StatusBadRequest || status == http.StatusUnprocessableEntity || status == http.StatusUnsupportedMediaType
	}
	return failure
}

// Says compiles its expression each time, so that a run with no failure pays nothing.
func Says(said, expression string) bool { return regexp.MustCompile(expression).MatchString(said) }

const perMinute = `per[ -](sec|min|hour)|/ ?min\b|\b[tr]pm\b`

// isSpent finds a quota that no short wait renews. Many a limit by the minute
// speaks of quotas and billing too.
func isSpent(said string) bool {
	return Says(said, `insufficient (quota|balance|credit|funds)|(credit|balance).{0,20}(exhausted|too low)|out of credits|max budget:|over budget|`+
		`(billing hard|spend(ing)?|usage|key) limits? (reached|exceeded)|reached your .{0,30}(spend|usage) limit|exceeded current quota|per[ -](day|week|month)|(daily|weekly|monthly) .{0,20}(limit|quota)|(limit|quota) for (today|th(is|e) (day|week|month))`)
}

// isOverflow knows the kind, as each vendor has its own words: the request, in
// tokens or as a whole, is over a limit that is not one of rate, money or output.
func isOverflow(said string) bool {
	const (
		count = `\b(\d(,?\d){3,}|\d+k)\b`
		over  = `exceed|too (long|large|big|many|high)|(longer|larger|greater|more|bigger|less|fewer) than|over (the|its|max|\d)|above|beyond|past the|surpass|overflow|max(imum)?\b|limit|reduce|shorte[nr]|` +
			`at most|up to|not fit|n't fit|not enough|(must|should) be (<|at|in|between|\[)|only (supports?|allows?|accepts?)|\bfull\b|out of|> ?\d|` + count + `.{0,12}token.*` + count + `|` + count + `.*` + count + `.{0,12}token`
		input  = `(input|prompt|context|messages?|conversation|history|request|sequence|total|text)s?`
		output = `max ?(new |output |completion )?tokens|(output|completion|budget) tokens|maximum tokens you|max gen len`
		// sized leaves no doubt what is spoken of.
		sized = `context (length|window|size|limit)|model len|(input|prompt|conversation|history)\b.{0,40}` + count + ` tokens`
	)
	switch {
	case Says(said, `max tokens.{0,40}got -\d`): // vLLM has worked out what the prompt leaves
		return true
	case Says(said, `rate.?limit|throttl|quota|billing|credit|slow down|`+perMinute),
		Says(said, `context (deadline|cancel)|stop sequence|(access|bearer|auth|api|session|security) token|unexpected token`),
		Says(said, `\bwait\b|try again (in|later)|resets|busy|memory|schema|too (small|short|few)`) && !Says(said, sized),
		Says(said, output) && !Says(said, `input|prompt|messages|model len|total|context (length|size|limit)|exceed.*context`):
		return false
	case Says(said, input+` (is|are|was) too (long|large|big)`):
		return true
	case Says(said, `tokens|token (count|limit|length|number)|context|model len|n ctx`):
		return Says(regexp.MustCompile(output).ReplaceAllString(said, ""), over)
	case Says(said, `image|pdf|\bdocuments?\b|\btools?\b|function|\bid\b|name`):
		return false
	}
	return Says(said, input+`\W+(\w+\W+){0,3}too (long|large|big)|too (many|much) (total )?`+input+`|超长|过长|上下文.*(超|限)`) ||
		Says(said, input+` (length|size)|(length|size) of (the |your )?`+input+`|`+input+` exceeds`) && Says(said, over)
}
