"""What Ming Yang and William H. Hsu (2016) published of their fits: top words and authors, in their order."""

from typing import NamedTuple

CITATION = (
    'Ming Yang and William H. Hsu, "HDPauthor: A New Hybrid Author-Topic Model using Latent Dirichlet '
    'Allocation and Hierarchical Dirichlet Processes", 2016'
)


class PublishedTopic(NamedTuple):
    number: int
    words: str
    authors: str = ""


TABLE_1 = [
    PublishedTopic(
        1,
        "network, input, neural, learning, unit, output, weight, training, time, system",
        "Sejnowski_T, Mozer_M, Hinton_G, Bengio_Y, Jordan_M, Chen_H, Moody_J, Stork_D, Munro_P, Sun_G",
    ),
    PublishedTopic(
        2,
        "set, result, figure, number, data, function, based, model, method, case",
        "Sejnowski_T, Jordan_M, Hinton_G, Koch_C, Dayan_P, Moody_J, Mozer_M, Tishby_N, Barto_A, Viola_P",
    ),
    PublishedTopic(
        98,
        "image, visual, field, system, pixel, filter, signal, object, center, local",
        "Koch_C, Horiuchi_T, Ruderman_D, Bialek_W, Dimitrov_A, Bair_W, Indiveri_G, Viola_P, Zee_A, Miyake_S",
    ),
    PublishedTopic(
        110,
        "word, speech, recognition, training, frame, system, error, hmm, level, output",
        "Tebelskis_J, Franco_H, Bourlard_H, De-Mori_R, Rahim_M, Waibel_A, Hild_H, Chang_E, Singer_E, "
        "Bengio_Y",
    ),
]

TABLE_2 = {
    "Hinton_G": [
        PublishedTopic(154, "model, image, unit, hidden, hinton, code, digit, vector, energy, space"),
        PublishedTopic(
            132, "expert, task, mixture, network, architecture, gating, weight, nowlan, soft, competitive"
        ),
        TABLE_1[2],
    ],
    "Bengio_Y": [
        PublishedTopic(
            90,
            "model, data, parameter, mixture, distribution, likelihood, algorithm, probability, density, "
            "gaussian",
        ),
        TABLE_1[3],
        PublishedTopic(
            28, "gate, unit, input, threshold, circuit, polynomial, output, layer, parameter, machine"
        ),
    ],
}
GENERAL_TOPIC_COUNT = 2  # Table 2 leaves out the topics that nearly every author shares

TABLE_3 = [
    PublishedTopic(
        3,
        "data, stream, mining, change, time, application, real, online, detect, detection",
        "Charu C. Aggarwal, Jimeng Sun, Philip S. Yu, Kenji Yamanishi, Hans-Peter Kriegel, Wei Wang, "
        "Qiang Yang, Yong Shi, Xiang Lian, Pedro P. Rodrigues",
    ),
    PublishedTopic(
        11,
        "agent, mechanism, system, negotiation, strategy, multi, problem, show, multiagent, design",
        "Nicholas R. Jennings, Sarit Kraus, Jeffrey S. Rosenschein, Kagan Tumer, Kate Larson, "
        "Michael Wooldridge, Moshe Tennenholtz, Vincent Conitzer, Sandip Sen, Victor R. Lesser",
    ),
    PublishedTopic(
        24,
        "document, retrieval, query, term, information, model, relevance, feedback, collection, language",
        "ChengXiang Zhai, Iadh Ounis, Maarten de Rijke, W. Bruce Croft, Laurence A. F. Park, "
        "James P. Callan, Donald Metzler, Guihong Cao, C. Lee Giles, Oren Kurland",
    ),
    PublishedTopic(
        39,
        "learn, learning, reinforcement, policy, task, algorithm, transfer, action, function, domain",
        "Matthew E. Taylor, Shimon Whiteson, Andrew Y. Ng, Peter Stone, Bikramjit Banerjee, "
        "Sherief Abdallah, Sridhar Mahadevan, Michael H. Bowling, Kagan Tumer, David Silver",
    ),
]

NIPS_SIZE = "873 papers by 850 authors"
DBLP_SIZE = "3,177 abstracts by 2,428 authors in five areas"
