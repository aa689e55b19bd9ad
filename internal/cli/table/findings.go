package table

import (
	"slices"
	"strings"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/wire"
)

// stateMeanings explain each state but firing, for the key under a table.
var stateMeanings = []struct{ word, meaning string }{
	{wire.FindingPending, "it has not lasted long enough to alert anyone."},
	{wire.FindingUnproven, "the last poll could not show whether it is over, so it still counts."},
	{wire.FindingEasing, "it is back within its limit, and ends if it stays there."},
	{silenced, "a mute, a silence or dormancy keeps it from being sent."},
}

const silenced = "silenced"

// qualifiers are the words of stateMeanings that apply to a finding.
func qualifiers(f wire.Finding) (words []string) {
	if f.State != "" && f.State != wire.FindingFiring {
		words = append(words, f.State)
	}
	if f.Silenced {
		words = append(words, silenced)
	}
	return words
}

// findingLabel gives "CRITICAL", or "WARNING (pending, silenced)". Only what is critical now is red.
func findingLabel(f wire.Finding) cell {
	label := cell{strings.ToUpper(string(f.Severity)), yellow}
	if words := qualifiers(f); len(words) > 0 {
		label.text += " (" + strings.Join(words, ", ") + ")"
	}
	if f.IsCritical() {
		label.style = red
	}
	return label
}

// findingRemark puts a finding's label and topic before a text.
func findingRemark(f wire.Finding, text string) cell {
	remark := findingLabel(f)
	if f.Topic != "" {
		remark.text += " on topic " + f.Topic
	}
	remark.text += ": " + text
	return remark
}

// shownFindings leaves out a failure that has not lasted, of which the remark on the failure says all that there is.
func shownFindings(s *wire.Summary) []wire.Finding {
	return slices.DeleteFunc(slices.Clone(s.Findings), func(f wire.Finding) bool {
		return f.Kind.Unmeasured() && f.State == wire.FindingPending
	})
}

// findingRemarks words a summary's findings. The cause of a failure has a remark of its own, and is not repeated.
func findingRemarks(s *wire.Summary) (remarks []cell) {
	for _, f := range shownFindings(s) {
		text := f.Text
		switch {
		case f.Kind == backlog.KindVanished:
			text = "it has gone, and left data waiting"
		case f.Kind == backlog.KindUnknown && s.Error == "":
			text = "not all of it can be measured"
		case f.Kind.Unmeasured():
			text = "it cannot be measured"
		case f.Kind.Threshold() && f.Since != "" && f.State != wire.FindingPending:
			text += " (began " + f.Since + ")"
		}
		remarks = append(remarks, findingRemark(f, text))
	}
	return remarks
}

// stateKey explains the qualifiers that some of the findings have.
func (p *page) stateKey(findings []wire.Finding) {
	var lines []string
	for _, state := range stateMeanings {
		if slices.ContainsFunc(findings, func(f wire.Finding) bool { return slices.Contains(qualifiers(f), state.word) }) {
			lines = append(lines, state.word+": "+state.meaning)
		}
	}
	if len(lines) > 0 {
		p.line("", unstyled)
	}
	for _, line := range lines {
		p.line(line, faint)
	}
}
