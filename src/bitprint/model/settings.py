"""The tuned numbers of each stage. They are named tuples, so that kernels can take them as they are.

Units: `_px` is pixels, `_bits` a Hamming distance, `_levels` grey levels of 0 to 255, `_patches` the width of a
keypoint's patch, `_rad` radians and `_share` a fraction of 1. An extent is the side of a square of the same area.
"""

from typing import NamedTuple


class Null(NamedTuple):
    """How often photos that show no reference reach some levels of evidence. It is fitted, not tuned."""

    evidence: tuple[float, ...]  # rising, in log odds
    p_values: tuple[float, ...]


class Detector(NamedTuple):
    """Finding keypoints."""

    edge_penalty: float = 0.06  # times the Hessian's trace squared: a ridge has a large trace and no fixed place
    least_response: float = 0.02  # low enough for dim paintings, and above JPEG noise
    darkest_median_levels: float = 120  # a darker picture is brightened to this by a gamma curve, so shadows get points
    cell_px: int = 40  # within a cell, the k-th strongest point's response is divided by k^1.5
    coarser_level_share: float = 0.67  # a level's points against the next finer one's: more than its area would get


class Artwork(NamedTuple):
    """Telling artwork on an even ground, such as a logo or a pack shot, from a picture that fills its frame."""

    sample_side_px: int = 96  # at which the ground is sought
    ground_tolerance_levels: int = 12
    mark_levels: int = 48  # by which a mark stands out from it
    ringing_share: float = 0.07  # of the strongest contrast with the ground: fainter marks may be a JPEG's ringing
    even_rim_share: float = 0.6  # of the rim that must be ground; a tight crop touches the rest
    flat_share: float = 0.8  # plain artwork has this share of its pixels in a few tones
    flat_tones: int = 4  # of 32
    white_levels: int = 240
    blank_share: float = 0.45  # or it stands on white, and leaves this much of its own box blank


class References(NamedTuple):
    """Describing a reference, and what is kept of it."""

    points: int = 480
    indexed_share: float = 0.6  # of them, at 24 bytes each, keeps the index under 8 kB a reference
    fewest_points: int = 8
    extent_px: int = 400
    plain_extent_px: int = 170  # plain artwork has nothing finer to show, and is mostly seen small
    longest_side_px: int = 1200  # of a strip
    enlargement: float = 1.42  # of a small reference; any more, and the finest level would hold only blur
    small_extent_px: int = 200  # but an icon is enlarged to this
    icon_enlargement: float = 6.0  # at most
    margin_share: float = 0.15  # of the content's extent: the ground that is left, or added, around it
    plain_points: int = 240
    many_marks: int = 30  # plain artwork with this many separate marks is text, and is described like any picture
    view_extent_px: int = 200  # of each further view of artwork: its negative, its silhouette, and slanted ones
    view_points: int = 130
    plain_view_points: int = 200
    silhouette_gain: float = 4.0  # marks with over a quarter of the strongest contrast are all in one ink
    new_silhouette_share: float = 0.2  # of its ink, by which it must differ from the picture to be worth a view
    slant_share: float = 0.62  # the width or the height of a slanted view
    detail_zoom: float = 3.0  # how many times finer a reference with `detail` is described and kept
    copy_side_px: int = 1024
    copy_quality: int = 80
    thumbnail_extent_px: int = 200  # enough for the usual comparison, so that the copy is seldom read
    thumbnail_quality: int = 85


class Rating(NamedTuple):
    """A reference's quality is a product of factors, each of which is 1 from the `enough_` value on."""

    enough_points: int = 300
    enough_extent_px: int = 200  # a smaller picture lacks the detail that a close photo shows
    enough_cover_share: float = 0.5  # of the cells of a grid over the picture that hold points
    grid_cells: int = 6  # each way
    extent_px: int = 280  # at which the pixels are judged
    enough_contrast_levels: float = 70  # of the strong edges; under it, noise and glare drown the detail
    enough_sharpness: float = 0.56  # the share of their height that the strong edges climb within two pixels
    repeat_bits: int = 38  # within which a point elsewhere in the picture is a repeat
    harmless_repeat_share: float = 0.3  # lettering repeats this many of its points
    sampled_points: int = 48  # whose repeats are sought
    two_tone_share: float = 0.8  # text and codes have this share of their pixels at one of two tones
    many_marks: int = 20  # and at least this many separate marks
    largest_mark_share: float = 0.5  # none of which has this much of the ink
    text_factor: float = 0.75
    reported_factor: float = 0.8  # a factor under this gets its reason


class Index(NamedTuple):
    """The tree of centres, and the search in it."""

    leaf_size: int = 80  # descriptors, when the tree is made
    sample_a_leaf: int = 16  # descriptors that the clustering sees; more did not find more neighbours
    sample_a_centre: int = 100  # and at most this many for each centre above the leaves
    rounds: int = 4  # of assigning descriptors and moving centres; the first ones do nearly all the good
    fan: int = 5  # a query follows several nodes of a level, so it pays to have this many times more than children
    filing_beam: int = 4  # nodes followed on each level to file a descriptor; with one, many miss their nearest leaf
    beam: int = 4  # and at most this many to search for one; more recognised no more photos
    usual_leaves: int = 40_000  # of 10,000 references, for which the passes' probes are set
    probe_growth: float = 0.2  # past that, probes and beam grow with the leaves to this power


class Likeness(NamedTuple):
    """A neighbour nearer than `within_bits` also votes for its likeness alone, with up to `weight`."""

    within_bits: int
    weight: float


class Votes(NamedTuple):
    """Neighbours vote for references. A point's background is the distance of its last neighbour."""

    farthest_background_bits: int = 88  # among few references the last neighbour is far away, whatever the point
    least_gap_bits: int = 3  # by which a neighbour must beat the background to vote
    full_gap_bits: int = 26  # a wider gap adds no more, so that no single point decides
    distinct: Likeness = Likeness(44, 0.15)  # a little of it keeps a family of reprints from cancelling out
    family: Likeness = Likeness(72, 1.0)  # much of it finds all that share a design, however many they are
    least_votes: int = 3
    seeds: int = 12  # a reference's strongest votes, each of which is tried as the pose
    pose_slack: float = 0.62  # between two votes' turns and zooms, as complex ratios: about 36 degrees, or 1.8 times
    place_slack_share: float = 0.35  # how far a vote may land from where the seed puts it, of the way between them
    same_spot_patches: float = 0.35  # a vote this near the seed
    same_spot_weight: float = 0.2  # counts for this much of its weight
    seed_weight: float = 0.8  # the seed's own vote counts for this much, and no more than those that agree with it
    upright_rad: float = 0.5  # most objects are turned less than this, and most chance poses more,
    turned_weight: float = 0.7  # so a pose that is turned further counts for this much
    artwork_weight: float = 1.7  # plain artwork has few points in each of its views, so each counts for more
    leading_share: float = 0.2  # a candidate with less of the best one's score is passed over
    lone_share: float = 0.4  # and the best stands alone if no other has this much


class Pose(NamedTuple):
    """Three rounds of pairing points and fitting a homography, each stricter than the last."""

    farthest_bits: int = 92  # few true pairs differ by more
    reach_shares: tuple[float, ...] = (0.40, 0.14, 0.06)  # how far a pair may miss, of its distance from the seed
    final_reach_shares: tuple[float, ...] = (0.05, 0.015, 0.004)  # the same for the last fit of each round
    first_fit_share: float = 0.4  # of the reach, for the first fit of each round
    off_canvas_share: float = 0.6  # of the reach, by which a point may be expected past the canvas
    turn_slack_rad: tuple[float, ...] = (0.70, 0.52, 0.45)
    octave_slack: float = 0.8
    place_slack_patches: float = 0.3  # at the seed itself
    fits: int = 4  # in each round
    noise_patches: float = 0.06  # how well a true pair's places agree
    affine_stiffness: float = 12.0  # 1 / variance of the homography's linear entries, before any pair
    perspective_stiffness: float = 25.0
    trust_span_bits: float = 32  # a pair is trusted fully half of this below the background, and least as far above
    least_trust: float = 0.15
    hopeless_trust: float = 1.4  # with less than this in all the pairs that a fit explains, there is no next round
    least_flow_correlation: float = 0.6  # of a block of the comparison, for its flow to correct the homography
    most_stretch: float = 6  # of one direction against the other: a view from about 80 degrees
    least_depth_share: float = 0.25  # no corner is taken to be nearer than this, of the distance to the inliers


class Inliers(NamedTuple):
    """What each pair of points counts for."""

    widest_miss_patches: float = 0.5  # a pair that is left further apart is no inlier
    half_miss_patches: float = 0.15  # at this it counts half as much as an exact one
    leeway_bits: int = 12  # by which a pair may be further apart than the background, and still count
    full_gap_bits: int = 24  # a pair this far past the leeway counts as one
    least_weight: float = 0.1
    most_weight: float = 1.5
    crowd_patches: float = 0.63  # pairs nearer than this see the same pixels, and share their weight
    nearest_other_bits: int = 78  # another reference's nearest point is taken to be no further
    typical_background_bits: int = 68  # for `likeness`, which must hold in a family of reprints too
    fewest_places: int = 3
    same_place_share: float = 0.6  # of the smaller outline, that two alignments of one object have in common


class Retry(NamedTuple):
    """The second attempt of a pass that named nothing."""

    family_likeness: float = 8  # a failed alignment this alike may be the frame of a family that cancels its own votes
    near_miss_p_value: float = 0.8  # an alignment under this is straightened and described again
    steep_slant: float = 0.45  # and so is one with more slant
    points: int = 320
    probes: int = 3
    candidates: int = 2
    largest_extent_px: int = 320  # of the straightened object
    smallest_extent_px: int = 100
    margin_share: float = 0.1  # of its extent, for the error of the pose and for the patches at its edge
    most_enlargement: float = 2


class Overlay(NamedTuple):
    """Laying the photo over the reference, in a frame of blocks."""

    extent_px: int = 96
    smallest_extent_px: int = 64  # an object that is seen smaller is enlarged to this
    longest_side_blocks: int = 64
    margin_share: float = 0.03  # of the content's extent, so that its edges are whole
    sharp_share: float = 0.8  # of a picture's resolution that is used: the last fifth is mostly noise
    oversampling: float = 1.3  # source pixels to a frame pixel that bilinear sampling takes without aliasing
    fine_sigma_px: float = 0.7  # the band that is compared lies above noise
    coarse_sigma_px: float = 2.2  # and below shading
    surround_px: int = 9  # over which contrast is evened out
    faint_share: float = 0.15  # detail counts as blank below this share of the view's own contrast
    grain_levels: float = 0.4  # plus this
    flow_steps: int = 3
    flow_sigma_blocks: float = 1.1  # over which neighbours' preferred shifts are pooled
    flow_peak_share: float = 0.7  # shifts that score this share of the best one are averaged
    flow_least_correlation: float = 0.2  # a block with less follows its neighbours
    flow_settled_px: float = 0.8  # when the blocks move less, another step would change nothing
    quiet_power: float = 0.08  # of gradients, under which a correlation means nothing; a busy block has about 1
    chance_correlation: float = 0.3  # that unrelated blocks reach
    sure_correlation: float = 0.75  # and that true ones do
    clear_agreement_share: float = 0.65  # with this much of its detail agreeing, a lone candidate needs no rivals


class CloserLook(NamedTuple):
    """The comparison's log odds are added to a doubtful alignment's evidence. Few chance ones look like the item."""

    largest_p_value: float = 0.03
    smallest_p_value: float = 1e-5  # under this there is no doubt
    most_gain: float = 1.0  # more found no more real objects, and named more chance ones
    most_loss: float = 1.5  # a look-alike is no chance alignment either


class Comparison(NamedTuple):
    """Whether the object is the reference's item, judged at twice the overlay's resolution."""

    least_log_odds: float = -3.0  # of being the same item, to be named; training has more look-alikes than life has
    sure_log_odds: float = 2.0  # over this, the first network is not checked by the others
    least_coverage_share: float = 0.4  # with less of the reference within the photo, it is named only if that part
    least_size_share: float = 0.45  # has this much of the photo's extent. A logo in a corner may be on anything
    strong_chroma: float = 0.17  # with this much on both sides, opposite hues make another item, whatever else agrees
    refused_log_odds: float = -4.0  # at most, of what these rules refuse
    blur_px: float = 0.75  # both sides are brought to this blur, in pixels of the coarser one
    sampling_share: float = 0.75  # of the frame's resolution that a picture must be decoded at
    refine_sigma_blocks: float = 1.2  # over which the sub-pixel flow is pooled
    refine_damping: float = 0.004  # holds blocks that have no detail still
    refine_settled_px: float = 0.45  # when the blocks move less, one step is enough
    flare_levels: float = 40.0  # added to the brightness by which colour is divided, so that dark noise has no hue
    least_trust: float = 0.15  # in the colour of a cell where no detail agrees
    largest_cast: float = 0.45  # of chroma, that a lamp adds along red and blue; half of it along green
    lighting_prior: float = 0.002  # a variance added to each fit of the lighting
    different_log_odds: float = 1.0  # of a block, for it to be reported as a difference


class Colour(NamedTuple):
    """Tones are opponents of the logarithms of red, green and blue, so that a lamp adds a constant to them."""

    flare_levels: float = 24  # added to every channel, so that the noise of dark blocks has no hue
    same_tone: float = 0.08  # the distance between two references' tones by which scans vary
    other_tone: float = 0.25  # and at which they surely differ
    boldness: float = 5  # how many times more it counts when the two differ wholly, as an orange pack from a blue one
    least_saturation: float = 0.4  # of a photo, against its reference
    most_saturation: float = 1.2
    largest_cast: float = 0.35  # the most that a lamp is taken to add to a tone
    least_trust: float = 0.2  # in the colour of a block where no detail agrees


class Rivals(NamedTuple):
    """Choosing among references of several labels that claim one place."""

    sought: int = 5  # candidates of each kind
    likeness_share: float = 0.4  # an alignment with less of the first one's likeness is no rival
    family_step: int = 20  # tied references sought at a time
    largest_family: int = 100
    family_score_share: float = 0.03  # of the first one's likeness: the least score of a member of its family
    decisive_log_odds: float = 1.2  # by which a winner leads every rival
    margin_log_odds: float = 8  # `Match.margin` is tanh(log odds / this)
    final_lead_log_odds: float = 3.4  # over every rival, that more points do not overturn
    largest_p_value: float = 0.3  # of a rival's own alignment
    behind_agreement_share: float = 0.15  # a rival that agrees this much less than an accepted first one is out
    sameness_weight: float = 1.0  # of the log ratio of two rivals' chances of being the item
    reach_log_odds: float = 2.0  # a rival that is refused by more than this is not compared directly
    finest_extent_px: int = 768  # at which two references are compared where they differ
    sigma_cells: float = 0.7  # over which edges are pooled
    differing_share: float = 0.35  # of a cell's gradient energy that is not common to both, for it to differ
    faint_edge_levels: float = 5  # a pixel; weaker gradients are taken as noise
    marks_weight: float = 6.0  # log odds when the photo has all of one's own marks and none of the other's
    marks_prior_cells: float = 2.0  # with this few differing cells, they count half
    least_correlation: float = 0.5  # that the photo is taken to have with the marks that two references share
    confirmed_share: float = 0.84  # of the usual correlation, that the winner's own small print must reach
    exact_correlation: float = 0.75  # with the shared marks, from which a photo is exact enough to refute small print
    legible_share: float = 0.5  # of that print's contrast, that the photo must have there to refute it
    small_print_share: float = 0.1  # of the detail: two references that differ in less differ in small print
    colour_weight: float = 4.2
    points_weight: float = 3.0  # of the log ratio of the inliers that each has alone
    points_prior: float = 1.5
    mirror_handicap: float = 0.75  # a symmetrical design is reported as it is, unless its mirror is this much better


class Twins(NamedTuple):
    """Finding the references that look like one of them."""

    misses: int = 4  # after this many alignments in a row that are not alike, the weaker ones are passed over
    most: int = 8  # that are named
    duplicate_factor: float = 0.3  # of the quality: it is never named alone
    twin_factor: float = 0.7  # it needs a good photo
    agreement_share: float = 0.6  # of a twin's detail that the reference has too; cards with one frame have less
