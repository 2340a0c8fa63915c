# Which series of banknote sorter should a customer be offered?
#
# The method is that of Cui Wenhua, Sun Chufan, Wang Jiesheng and Chen Yuanyuan. The cases below are a
# reconstruction: they are not the paper's own table, but they give its reducts, its core and its rules.
#
#   kbc compile .                              the facts that matter, and the rules
#   kbc decide . size=smallish stacker=small   one decision, with its reasons
#   kbc ask .                                  a dialogue that asks only what matters
format: 1

facts:
  size:
    label: 尺寸
    values: small < medium < large
    words: {smallish: "small, medium"}
  hopper:
    label: 进钞容量
    values: small < medium < large
  stacker:
    label: 出钞容量
    values: small < medium < large
  speed:
    label: 点钞速度
    unit: notes/min
    range: "[0..2000]"
    levels: {slow: "< 600", medium: "[600..900)", fast: ">= 900"}
    words: {fairly fast: "medium, fast"}
  series:
    label: 系列

tables:
  series:
    decides: series
    cases: |
      | size   | hopper | stacker | speed  | series |
      | large  | large  | large   | fast   | JL302  |
      | large  | medium | large   | medium | JL302  |
      | large  | large  | medium  | fast   | JL303  |
      | large  | medium | medium  | fast   | JL303  |
      | medium | medium | medium  | medium | JL305  |
      | medium | small  | small   | medium | JL305  |
      | small  | small  | small   | slow   | JL305  |

tests:
  - given: {size: large, stacker: large}
    expect: {series: JL302}
  - given: {size: large, stacker: medium}
    expect: {series: JL303}
  - given: {size: smallish, stacker: small}
    expect: {series: JL305}
  - name: a large sorter needs one more answer
    given: {size: large}
    status: needs
    needs: [stacker]
