### Looking up a finding, and the headings of `explain`. The findings' own words are in src/finding/.

finding_unknown = there is no finding `{ $code }`
finding_unknown_hint = `gpubundle explain` lists them all

finding_heading_evidence = Seen
finding_heading_cause = Cause
finding_heading_fix = Fix
finding_heading_link = Link of the chain
finding_heading_examples = Typical lines
