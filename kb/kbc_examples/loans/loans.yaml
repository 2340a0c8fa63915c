# Loan approval: a risk grade learned from past applications, and a written policy that acts on it.
# The applications in applications.csv are synthetic.
#
#   kbc compile .
#   kbc check .
#   kbc test .
#   kbc decide . age=40 amount=20000 history=late income=30000 employment=salaried
#   kbc decide . age=40 amount=20000 history=late income=30000 employment=salaried --why-not decision=approve
format: 1

facts:
  age: {range: "[0..120]", integer: true, unit: years}
  amount: {range: "> 0", unit: EUR}
  history:
    label: credit history
    values: clean < late < default
    cost: 5                     # it has to be bought from a credit bureau, so `kbc ask` asks it last
  income:
    unit: EUR a year
    range: ">= 0"
    levels: {low: "< 25000", middle: "[25000..60000)", high: ">= 60000"}
  employment:
    values: salaried, self-employed, none
    words: {working: "salaried, self-employed"}
  risk: {values: low < medium < high}
  decision: {values: "approve, refer, decline"}

tables:
  risk:
    decides: risk
    id: application
    cases: applications.csv

  decision:
    decides: decision
    hit: first
    undecided: refer            # whatever kbc cannot decide goes to a person
    rules: |
      | age  | risk   | amount   | decision |
      | < 18 | -      | -        | decline  |
      | -    | high   | -        | decline  |
      | -    | low    | <= 50000 | approve  |
      | -    | medium | <= 10000 | approve  |
      | -    | -      | -        | refer    |

assert:
  - IF history = default THEN decision != approve
  - IF age < 18 THEN decision = decline

tests:
  - name: a minor is declined, whatever else is true
    given: {age: 17}
    expect: {decision: decline}
  - given: {age: 35, amount: 30000, history: clean, income: 70000, employment: salaried}
    expect: {risk: low, decision: approve}
  - given: {age: 35, amount: 30000, history: late, income: 40000, employment: working}
    expect: {risk: medium, decision: refer}
  - given: {age: 35, amount: 8000, risk: medium}
    expect: {decision: approve}
  - given: {age: 50, amount: 5000, history: default}
    expect: {decision: decline}
  - name: nothing is approved without the credit history
    given: {age: 35, amount: 5000, income: high, employment: salaried}
    status: needs
    needs: [history]
    expect: {decision: refer}
