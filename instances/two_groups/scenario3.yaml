# A reconstruction of the talk's scenario 3. Selection harms a third of the protected group.
majority_benefit: [0.5, 1.0]
protected_benefit: [-0.5, 1.0]
majority_base: 2
protected_base: 1
protected_share: 1/3
selected_share: 0.25
majority_qualified: 0.65
protected_qualified: 0.5
