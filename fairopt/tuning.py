"""Every tolerance and tuning constant of the ranking and the solver.

The tolerances bear on what `optimal` means; docs/proof.md states the promises that rest on them.
The tuning constants bear only on speed: any positive values give a correct answer.
"""

# Tolerances: when two gains are equal. Each is worked out with more digits than the next needs.

WORTH_DIGITS = 80  # of one utility's worth; cancellation in Δ takes 16 when α is next to 1
SUM_DIGITS = 70  # two lists are equally good if their sums of worths agree this far
VALUE_DIGITS = 40  # two differentials, such as log(2/1) and log(6/3), are equal if they agree so
REFINED_DIGITS = 28  # the solver refines the gain this far, and leaves the rest to the lottery
FLOAT_NOISE = 1e-13  # the most relative error in a differential that is computed in floats
STEEP = 5.0  # a Δ is split into two worths once the larger is e^STEEP times the smaller

# Tolerances: the gap.

GAP = 1e-6  # by default, the share of the gain that may stay unproven under weighted sums
ENUMERABLE = 1e9  # a problem with fewer selections is solved exactly, whatever the gap
MOST_STEPS = 1e5  # if no value is more steps than this, a bound within one step proves a gain
GIANT = 10.0  # towards the gap, no value counts as more than this many marginal values
DWARF = 0.01  # choices worth less than this share of a marginal one are decided again, alone
VALUE_CAP = 1e4  # HiGHS sees no value as more than this many marginal values
VALUE_BITS = 40  # of a value that it sees; the rest is float noise, which differs between units
CORE_BLUR = 1e-8  # of a marginal value, by which a bound under weighted rules may be too low

# Tolerances: a lottery over lists. At a finite alpha its gap is GAP.

CHANCE = 1e-4  # under leximin, the most by which a chance may fall short
NEAR_CHANCE = 0.01  # at a finite alpha, the most by which lists may miss the chances aimed at
FAR_CHANCE = 0.1  # a search that is stopped keeps balanced lists unless they miss by more
NO_CHANCE = 1e-7  # a chance so near to 0 or 1 is only the rounding of a linear program
NO_PRICE = 1e-9  # and so is such a price
SAME_CHANCE = 0.02  # of a chance, by which it may differ in a lottery that is verified

# Tolerances: what HiGHS can be trusted with.

COST_SCALE = 1e6  # the largest objective coefficient that it is given
FIRM = 1e-6  # a term of this share of the largest is settled once no rival differs in it
BLUR = 1e-9  # its bounds are right to this share of the largest coefficient
INVISIBLE = 1e-12  # a coefficient below this share of the largest is left out of the objective
FEASIBILITY = 1e-7  # by how much it may break a scaled row; the exact check catches that
SECOND_FEASIBILITY = 1e-9  # a model with a row in digits is solved again at this tolerance
RESOLVED_DIGITS = 7  # of a row's largest entry; it cannot tell apart entries that agree so far
FINE_STEP = 1e-3  # a row whose entries go in steps below this share of the largest is loosened
ROW_MARGIN = 1e-5  # by this share of that entry, at most
INTEGRALITY = 1e-6  # a value this near an integer is that integer
RIVAL_CHANGE = 1e-4  # a total that moves by less has only moved within the tolerances
NEGLIGIBLE_ENTRY = 3e-8  # of a row's largest: on a bounded integer it is dropped, loosening the row
SMALLEST_ENTRY = 2e-9  # it ignores matrix entries of 1e-9 or less
LARGEST_EXPONENT = 17  # rows are scaled so that their largest entry is below 2 to this power
DIGITS_PER_STAGE = 4  # of the objective, that one integer variable takes over
DIGIT_BASE = 1 << 12  # for stating a row digit by digit
USER_FEASIBILITY = 1e-6  # of its terms, by which a row with a user's own variables may be missed

# Tuning: the call to HiGHS.

SHORT_RUN = 1.0  # seconds; a longer run moves to a child process, which can be killed
SMALL_MODEL = 30_000  # matrix entries; a larger model starts in a child process
TINY_MODEL = 12_000  # on no more, HiGHS heeds an interrupt soon enough to stay in this process
PROGRESS_INTERVAL = 0.5  # seconds between updates
CALL_NODES, CALL_COLUMNS = 10, 100  # the fixed work of a call, in nodes and in columns

# Tuning: the reduction for counting rules.

FEW_PARTS = 256  # a tally with no more sums than this defines cells, and so does one that has
CELL_SIZE = 20  # this many choices a sum; any other, such as households, is priced
SINGLES = 4  # choices on each side of a cell's count that HiGHS sees one by one, at first
BLOCK_GROWTH = 4  # beyond them, each block is this many times as long as the last
GUESS_BLOCKS = 6  # equal blocks on each side, in the LPs that guess the counts
GUESS_SHRINK = 8  # the blocks of each such LP are this many times shorter than in the last
GUESS_ROUNDS = 30
READABLE_RANGE = 14.0  # the most that the logs of marginal values span in those LPs
TICKET_NUDGE = 1e-4  # the share of a value by which a ticket parts equals in them

# Tuning: the reduction for weighted rules.

CORE_SIZE, CORE_PER_ROW = 16, 3  # choices in the first core: so many, and so many a binding row
CORE_GROWTH = 2  # each core that is searched only for an incumbent is so many times the last
EMPTY_CORE_GROWTH = 3  # and so many times, while none has held a selection
CORE_LEAP = 5  # but if the incumbent calls for no more than so many times, that core is next
CORE_FOR_COUNTS = 400  # if it calls for more choices, a bound with whole counts is worth its cost
CORE_FOR_LEVELS = 800  # and if for more than this, so is a search over parity levels
CORE_NODES = 100  # to spend on the first core; twice as many on each one after it
MANY_CELLS, LONG_CELL = 30, 150  # counting rules with more cells, and shorter ones, are priced too
GAP_SHARE = 0.9  # of the gap, that HiGHS may leave inside a core
STEP_MARGIN = 1e-3  # of the step between whole-numbered gains, that is left for rounding
BOUND_SINGLES = 4  # as SINGLES, in the Lagrangian bound
BOUND_ROUNDS = 8  # of moving that bound's counts
WHOLE_LP = 2000  # choices; prices for no more come from one LP
SAMPLE_SIZE = 80  # the most doubtful sets, which are all in an LP; it has about four times as many
SAMPLE_PER_ROOT = 0.4  # or this many times the square root of the number of choices, if more
SAMPLE_PER_PART = 6  # the same, within each group
SAMPLE_ROUNDS = 14
LARGE_POOL, SAMPLE_SHRINK = 20_000, 4  # of more sets, each round settles all but one in so many
SHORT_ROW = 200  # choices; no sample can stand for those in a row with fewer
PENALTY = 1e6  # for breaking a row by one choice's worth; it keeps every sample feasible
PRICE_ACCURACY = 1e-7, 1e-4  # prices may leave a tenth of the gap, kept within this range
VALUE_NUDGE = 1e-6  # of a marginal value, by which rank parts equal values in those LPs
DRAW_NODES = 20  # to spend on the lottery among equally good lists
DRAW_GAP = 0.01  # tickets; that search ends so near the lowest sum

# Tuning: regional knapsacks.

FIRST_MOVES, LOSS_GROWTH = 10, 1.4  # the best pattern is sought among so many moves, then further
MOST_SUBSETS = 100_000  # of a region's moves, that are tried
MOST_PATTERNS = 400  # of a region, that HiGHS is given; with more, it gets the choices themselves
FIRST_EXCESS = 0.7  # of a region's average least loss, that the first core's patterns may add
PRICING_EXCESS = 1.3  # the same for column generation, as a multiple of that
PATTERN_CORE = 100  # the size that the first core counts as

# Tuning: leximin.

LEXIMIN_CORE = 60  # free choices, that exact refinement takes over

# Tuning: exact refinement.

SMALL_VALUE = 1000  # steps; if no value is larger, the optimum's gain is kept by one row
MANY_COLUMNS, FRACTIONAL_ROUNDS = 400, 12  # of more, only the fractional become integer, so often
FEW_WEIGHTS = 16  # a sum with no more distinct weights gets a count to branch on for each
STAGE_RANGE = 8.0  # the logs of the stand-in values that fix obvious columns span this much
REACH_BATCH = 8  # columns tested together for being out of reach; each batch is four times larger
DIGIT_RANGE = 15.0  # a term whose log is this far below the largest has no leading digits

# Tuning: the search over parity levels.

THIN_INTERVAL = 12  # people; an interval that loosens its rows by more is halved without a MIP
THIN_FOR_COUNTS = 4  # the same where rules only count, and an LP is far cheaper than a MIP
THIN_FOR_ROUNDING = 0.25  # the same for a linear band, whose intervals only round its rows
END_SHARE = 8  # such an interval is split no nearer to an end than one part in so many
QUICK_GAP = 1e-3  # of the solves at a fixed level that find a first incumbent
LATTICE_REACH = 1.5  # people; a group that is further from an edge of its band gets no lattice
LATTICE_DENOMINATOR = 20  # the largest, for the slopes along which HiGHS may branch

# Tuning: a lottery over lists.

PRICING_GAPS = 1e-9, 1e-3  # the least and the most; between them, a fifth of what is left to prove
FINEST_SEGMENT, MOST_REFINEMENTS = 1e-5, 100  # of a chance, in the piecewise linear welfare
FINE_SEGMENT = 1e-3  # enough where many share chances, if the gap allows
FULL_PRICE = 3.0  # under leximin, what is added to the price of those who must be certain
LISTS_PER_SHARER, FEWEST_LISTS, MOST_LISTS = 8, 32, 256  # of equal weight, before the small ones
ATTEMPTS = 3  # at balanced lists, before column generation
TAIL_SHARE = 0.1  # each small list takes this share of the weight that is left
FEEDBACK = 0.3  # of what someone is owed beyond their share, that the next list makes good
MOST_MISSES = 12  # lists in a row that cannot be made; or that leave a bound unmet, before haste
ROOMY_CELL = 6.0  # places by which a cell's count can move, from which it is drawn as a whole
MOVABLE, SWAPS = 48, 32  # choices on each side that a repair looks at, and the swaps that it pairs
SHIFTS = 4  # steps of least squares that move a list's chances towards its aims
FITS = 100  # rounds of proportional fitting, for the chances in each cell of each list
PATIENCE = 12  # steps of a repair in a row that gain nothing
FEW_SHARERS = 170  # under leximin, with no more, a linear program makes the lists' weights exact
MANY_POOLS = 170  # with more, a region's linear program counts as wide
MANY_COARSE = 170  # with more coarse pools, only those that need finer segments get them
EVEN_WORK = 2e5  # nodes times columns, for the most even of equally good lotteries

# Tuning: ties and diagnosis.

TIE_WORK = 2e5  # nodes times columns, for finding ties where the optimum is not exact
REASON_WORK = 1e7  # and for finding more of them, before anyone is told a reason
DIAGNOSIS_SECONDS = 20.0
